"""Times `kerasrdd detect` on GeoTIFF mosaics of a dataset's test images, and scores it.

python benchmarks/scene.py SSDD [--peer PEER_ENV/bin/python] [--sides 6000 20000]

The peer is SAHI with YOLO26n-OBB's OpenVINO export (`pip install sahi ultralytics openvino`), with
our windows and overlap, at full resolution on both sides.
"""

import argparse
import itertools
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import peer
from timing import median_seconds, seconds

MODEL = "hisrdd_nano_ssdd"


def write_mosaic(path, dataset, side):
    """Lays the images in rows, edge to edge. Returns those used, and where each object fell."""
    import rasterio

    samples, used, corners = itertools.cycle([(s, s.read()) for s in dataset]), [], []
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(3, 0, 5e5, 0, -3, 575e4)}
    with rasterio.open(
        path, "w", "GTiff", side, side, 3, dtype="uint8", tiled=True, **place
    ) as file:
        top, (sample, image) = 0, next(samples)
        while top + image.shape[0] <= side:
            strip, left, height = np.zeros((min(1024, side - top), side, 3), "uint8"), 0, 0
            while left + image.shape[1] <= side and image.shape[0] <= len(strip):
                strip[: image.shape[0], left : left + image.shape[1]] = image
                used.append(sample)
                corners.append(sample.corners + np.array([left, top]))
                left, height = left + image.shape[1], max(height, image.shape[0])
                sample, image = next(samples)
            file.write(np.moveaxis(strip[:height], -1, 0), window=((top, top + height), (0, side)))
            top += height
    return used, np.concatenate(corners)


def our_side(model, scale):
    """Runs the command's own path, from the cache, and reports its time and peak memory."""
    from kerasrdd.cli.model import open_predictor
    from kerasrdd.imagery.opening import open_scene
    from kerasrdd.inference.networks import Demand
    from kerasrdd.inference.search import SceneSearch
    from kerasrdd.options import SearchOptions

    predictor, scene, started = open_predictor(model), open_scene("scene.tif"), time.perf_counter()
    (found,) = predictor.search(["scene.tif"], SearchOptions(scale=scale))
    found.save("found.geojson")
    spent = time.perf_counter() - started
    # Not getrusage, whose peak is inherited from the parent.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    scale = scale or predictor.record.scale
    search = SceneSearch(scene.shape, None, predictor.record, predictor.anchors)
    first, second, *rest = search.windows(scale)
    tile = np.ascontiguousarray(scene.read(first, scale)[None, :1024, :1024])
    bare = tile[0, ..., 0].size / median_seconds(
        predictor.networks(Demand(lowest_logit=np.inf)), tile, repeats=31
    )
    return {
        "seconds": spent,
        "peak_mb": peak / 1024,
        "share_of_bare_rate": np.prod(scene.shape) * scale**2 / spent / bare,
        "counting_overlaps": (2 + len(rest)) * np.prod(first.shape) * scale**2 / spent / bare,
        "window": first.shape[1],
        "overlap": first.cols.pixels.stop - second.cols.pixels.start,
    }


def sahi_side(window, overlap):
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    model = AutoDetectionModel.from_pretrained(
        "ultralytics", model_path=peer.yolo(window), device="cpu", image_size=window
    )
    model.perform_inference(np.zeros((window, window, 3), np.uint8))
    share = overlap / window
    options = {"perform_standard_pred": False, "verbose": 0}
    return seconds(
        lambda: get_sliced_prediction("scene.tif", model, window, window, share, share, **options)
    )


def compare(arguments, folder):
    import kerasrdd
    from kerasrdd.cli.model import open_predictor

    dataset, model = kerasrdd.open_dataset(arguments.data, "test"), arguments.model
    peer.run(folder, sys.executable, "-m", "kerasrdd", "detect", dataset[0].path, "--model", model)

    def ours(*options):
        return peer.run_side(folder, sys.executable, __file__, "ours", "--model", model, *options)

    for side in arguments.sides:
        used, corners = write_mosaic(folder / "scene.tif", dataset, side)
        print(side, {key: round(value, 2) for key, value in ours().items()}, flush=True)
        if arguments.peer:
            full = ours("--scale", "1")
            sizes = ("--sides", str(full["window"]), str(full["overlap"]))
            theirs = peer.run_side(
                folder, os.path.abspath(arguments.peer), __file__, "sahi", *sizes
            )
            peer.row(f"{side} px beside SAHI", full["seconds"], theirs, "s")
        mosaic = kerasrdd.make_dataset([folder / "scene.tif"], [corners], [["ship"] * len(corners)])
        chips = kerasrdd.make_dataset(
            *zip(*((s.path, s.corners, ["ship"] * len(s.labels)) for s in used), strict=True)
        )
        scores = [kerasrdd.evaluate(open_predictor(model), d)["ap50"] for d in (mosaic, chips)]
        print(f"ap50: {scores[0]:.3f} as a mosaic, {scores[1]:.3f} one by one", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a dataset of ships with a test split")
    parser.add_argument("--peer", help="the Python that has SAHI and Ultralytics")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--sides", type=int, nargs="+", default=[6000, 20_000])
    parser.add_argument("--scale", type=float, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.data == "ours":
        print(json.dumps(our_side(arguments.model, arguments.scale)))
    elif arguments.data == "sahi":
        print(json.dumps(sahi_side(*arguments.sides)))
    else:
        peer.pin_cores()
        arguments.data = os.path.abspath(arguments.data)
        with tempfile.TemporaryDirectory() as folder:
            compare(arguments, Path(folder))


if __name__ == "__main__":
    main()
