"""Compares the search of 1% of a large scene with that of all of it.

python benchmarks/area.py IMAGE --model hisrdd_nano_aerial

The scene repeats the image, and takes 1.2 GB in the temporary folder. Times are CPU time.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio

import kerasrdd
from kerasrdd.boxes import iou
from kerasrdd.imagery.opening import open_scene

STRIP = 512


def write_scene(image: np.ndarray, side: int, path: Path) -> None:
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(0.3, 0, 5e5, 0, -0.3, 5.75e6)}
    wide = image.take(range(side), axis=1, mode="wrap").transpose(2, 0, 1)
    with rasterio.open(
        path, "w", "GTiff", side, side, 3, dtype="uint8", tiled=True, **place
    ) as out:
        for top in range(0, side, STRIP):
            rows = range(top, min(top + STRIP, side))
            out.write(wide.take(rows, axis=1, mode="wrap"), window=((top, rows.stop), (0, side)))


def main(image: str, model: str, side: int) -> None:
    def timed(**options):
        started = time.process_time()
        return kerasrdd.detect(scene, model, **options), time.process_time() - started

    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "scene.tif")
        write_scene(open_scene(image).read(), side, scene)
        kerasrdd.detect(image, model)
        whole, whole_seconds = timed()
        print(f"whole: {len(whole)} boxes at scales {whole.scales}, {whole_seconds:.1f} s")
        for corner in np.random.default_rng(0).uniform(0, 0.9 * side, (3, 2)).round():
            area = np.concatenate([corner, corner + side / 10])
            found, seconds = timed(area=area)
            centres = whole.boxes[:, :2]
            inside = whole[((centres >= area[:2]) & (centres <= area[2:])).all(axis=1)]
            same = np.count_nonzero(iou(inside.boxes, found.boxes).max(axis=1, initial=0) > 0.99)
            print(
                f"{area}: {seconds / whole_seconds:.1%} of the time, at scales {found.scales}; "
                f"{len(found)} boxes, of which {same} are among the whole's {len(inside)} there"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image")
    parser.add_argument("--model", default=kerasrdd.presets.DEFAULT)
    parser.add_argument("--side", type=int, default=20_000)
    main(**vars(parser.parse_args()))
