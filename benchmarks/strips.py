"""Compares `detect` on one mosaic of ships as a GeoTIFF in JPEG strips and in JPEG tiles.

python benchmarks/strips.py SSDD [--height 4096] [--width 61440]

It fails if the strips take over 1.5 times the CPU time of the tiles, or over 1.5 GB. Linux only.
"""

import argparse
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

MODEL = "hisrdd_nano_ssdd"
CELL = 512
MOST_TIME_RATIO, MOST_PEAK_MB = 1.5, 1500


def write_mosaic(path, chips, height, width, tiled):
    import rasterio

    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(3, 0, 5e5, 0, -3, 575e4)}
    storage = {"dtype": "uint8", "compress": "jpeg", "photometric": "ycbcr", "tiled": tiled}
    cells = itertools.cycle(chips)
    with rasterio.open(path, "w", "GTiff", width, height, 3, **place, **storage) as file:
        for top in range(0, height, CELL):
            row = np.concatenate([next(cells) for _ in range(0, width, CELL)], axis=1)
            bands = np.moveaxis(row[: height - top, :width], -1, 0)
            file.write(bands, window=((top, top + bands.shape[1]), (0, width)))


def as_cell(image):
    image = image[:CELL, :CELL]
    return np.pad(image, [(0, CELL - side) for side in image.shape[:2]] + [(0, 0)], "symmetric")


def measure(path):
    from kerasrdd.cli.model import open_predictor

    predictor = open_predictor(MODEL)
    started = time.process_time()
    (found,) = predictor.search([path])
    spent = time.process_time() - started
    # Not getrusage, whose peak is inherited from the parent.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return {"cpu_seconds": round(spent, 1), "peak_mb": peak // 1024, "ships": len(found)}


def measure_apart(path):
    command = [sys.executable, __file__, str(path), "--measure"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def compare(arguments, folder):
    import kerasrdd

    samples = kerasrdd.open_dataset(arguments.data, "test").samples[:61]
    chips = [as_cell(sample.read()) for sample in samples]
    measure_apart(samples[0].path)  # which compiles the model, and caches it
    results = {}
    for name in ("tiles", "strips"):
        path = folder / f"{name}.tif"
        write_mosaic(path, chips, arguments.height, arguments.width, name == "tiles")
        results[name] = measure_apart(path)
        print(name, results[name], flush=True)
    ratio = results["strips"]["cpu_seconds"] / results["tiles"]["cpu_seconds"]
    print(f"strips take {ratio:.2f} times the CPU time of tiles")
    return ratio <= MOST_TIME_RATIO and results["strips"]["peak_mb"] <= MOST_PEAK_MB


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a dataset of ships with a test split")
    parser.add_argument("--height", type=int, default=4096)
    parser.add_argument("--width", type=int, default=61_440)
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.data)))
        return
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if compare(arguments, Path(folder)) else "the strips missed their target")


if __name__ == "__main__":
    main()
