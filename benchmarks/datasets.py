"""Times `kerasrdd inspect` on generated datasets of small images with ten objects each.

Then times opening one GeoJSON layer over many rasters, which must grow no faster than they do.

python benchmarks/datasets.py [--counts 5000 20000] [--rasters 30 300]
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import peer
import rasterio
from timing import seconds

import kerasrdd

VOC_OBJECT = (
    "<object><name>car</name><difficult>0</difficult><bndbox><xmin>{0}</xmin><ymin>5</ymin>"
    "<xmax>{1}</xmax><ymax>20</ymax></bndbox></object>"
)
# By format: the label file, and one object's text.
FORMATS = {
    "dota": ("labelTxt/{}.txt", "{0} 5 {1} 6 {1} 20 {0} 19 car 0\n"),
    "yolo-obb": ("labels/{}.txt", "0 .{0}1 .05 .{1}1 .06 .{1}1 .2 .{0}1 .19\n"),
    "voc": ("Annotations/{}.xml", VOC_OBJECT),
}


def write(folder, kind, count):
    name, template = FORMATS[kind]
    text = "".join(template.format(left, left + 9) for left in range(10, 60, 5))
    picture = cv2.imencode(".jpg", np.zeros((64, 96, 3), np.uint8))[1].tobytes()
    for part in ("images", Path(name).parent):
        (folder / part).mkdir(parents=True)
    for number in range(count):
        (folder / f"images/{number}.jpg").write_bytes(picture)
        content = f"<annotation>{text}</annotation>" if kind == "voc" else text
        (folder / name.format(number)).write_text(content)


def write_layer(folder, count):
    """Writes a row of rasters, and one file with a hundred ships on each."""
    features = []
    for number in range(count):
        west = 3 + number / 100
        place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-5, 0, west, 0, -1e-5, 52)}
        with rasterio.open(
            folder / f"{number}.tif", "w", "GTiff", 256, 256, 1, dtype="uint8", **place
        ):
            pass
        for corner in np.mgrid[10:210:20, 10:210:20].reshape(2, -1).T:
            ring = (corner + np.array([[0, 0], [9, 1], [9, 5], [0, 4], [0, 0]])) * [1e-5, -1e-5]
            geometry = {"type": "Polygon", "coordinates": [(ring + np.array([west, 52])).tolist()]}
            features.append({"type": "Feature", "geometry": geometry, "properties": {}})
    layer = {"type": "FeatureCollection", "features": features}
    (folder / "ships.geojson").write_text(json.dumps(layer))


def time_layer(count):
    with tempfile.TemporaryDirectory() as folder:
        write_layer(Path(folder), count)
        start = time.process_time()
        dataset = kerasrdd.open_dataset(folder)
        spent = time.process_time() - start
    assert sum(len(sample.labels) for sample in dataset) == 100 * count
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="*", default=[5000, 20_000])
    parser.add_argument("--rasters", type=int, nargs="*", default=[30, 300])
    arguments = parser.parse_args()
    for count in arguments.counts:
        for kind in FORMATS:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder, "data"), kind, count)
                spent = seconds(
                    peer.run, folder, sys.executable, "-m", "kerasrdd", "inspect", "data"
                )
                print(f"| {kind}, {count} files | {spent:.2f} s |", flush=True)
    time_layer(1)  # loads the libraries
    for count in arguments.rasters:
        print(
            f"| one GeoJSON layer, {count} rasters | {time_layer(count):.2f} s of CPU |", flush=True
        )


if __name__ == "__main__":
    main()
