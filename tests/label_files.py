"""Small label files of two barges, written by hand as each tool writes them."""

import json

import cv2
import numpy as np
import rasterio
from affine import Affine
from helpers import paint

from kerasrdd.boxes import iou, to_corners

WIDTH, HEIGHT = 320, 240
BARGES = np.array([[90, 80, 100, 20, np.radians(35)], [220, 160, 80, 24, np.radians(120)]])
CORNERS = to_corners(BARGES)
UTM = "EPSG:32631"


def put(path, content=None):
    """Writes text, bytes or JSON; by default, an image whose pixels no other path's has."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        pixels[-1, :, 0] = np.resize(list(str(path).encode()), WIDTH)
        content = cv2.imencode(path.suffix, pixels)[1].tobytes()
    if isinstance(content, dict | list):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def tags(**texts):
    return "".join(f"<{name}>{text}</{name}>" for name, text in texts.items())


def corner_tags(corners):
    return "".join(tags(**{f"x{i}": x, f"y{i}": y}) for i, (x, y) in enumerate(corners, start=1))


def dota_text(name="barge", corners=CORNERS):
    return "".join(f"{' '.join(map(str, row.ravel()))} {name} 0\n" for row in corners)


def yolo_text(label=0, ending=""):
    rows = (CORNERS / [WIDTH, HEIGHT]).reshape(-1, 8)
    return "".join(f"{label} {' '.join(map(str, row))}{ending}\n" for row in rows)


def voc_text(name="barge", corners=CORNERS, head=""):
    objects = (tags(object=tags(name=name, polygon=corner_tags(row))) for row in corners)
    return tags(annotation=head + "".join(objects))


def coco_content(annotations, file_name="a.png", size=(WIDTH, HEIGHT)):
    return {
        "images": [{"id": 1, "file_name": file_name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 1, "name": "barge"}],
        "annotations": [{"image_id": 1, "category_id": 1, **entry} for entry in annotations],
    }


def coco_polygons(corners=CORNERS, **more):
    return [
        {"bbox": [*row.min(0), *np.ptp(row, axis=0)], "segmentation": [list(row.ravel())], **more}
        for row in corners
    ]


def masks():
    return [paint([box], HEIGHT, WIDTH)[..., 0] > 0 for box in BARGES]


def runs_of(values):
    """Returns the lengths of the runs of False and True in turn."""
    changes = np.flatnonzero(np.diff(np.ravel(values), prepend=False))
    return np.diff([0, *changes, np.size(values)]).tolist()


def put_raster(path, east=0):
    """Writes a raster of one-metre pixels, `east` metres along."""
    path.parent.mkdir(parents=True, exist_ok=True)
    place = {"crs": UTM, "transform": Affine(1, 0, 500_000 + east, 0, -1, 5_800_000)}
    with rasterio.open(path, "w", "GTiff", WIDTH, HEIGHT, 1, dtype="uint8", **place) as file:
        file.write(np.resize(list(str(path).encode()), (1, HEIGHT, WIDTH)).astype(np.uint8))


def map_rings(corners=CORNERS, east=0):
    """Returns closed rings in the coordinates of `put_raster`."""
    return (corners * [1, -1] + [500_000 + east, 5_800_000])[:, [0, 1, 2, 3, 0]].tolist()


def layer(properties, rings=None, together=False):
    """Returns GeoJSON with a feature for each ring, or one for them all."""
    rings = rings or map_rings()
    geometries = [{"type": "Polygon", "coordinates": [ring]} for ring in rings]
    if together:
        geometries = [{"type": "MultiPolygon", "coordinates": [[ring] for ring in rings]}]
    return {
        "type": "FeatureCollection",
        "crs": {"type": "name", "properties": {"name": UTM}},
        "features": [
            {"type": "Feature", "properties": properties, "geometry": g} for g in geometries
        ],
    }


def names_in(dataset):
    return [[dataset.classes[label] for label in sample.labels] for sample in dataset]


def assert_barges(sample, least=0.999, boxes=BARGES):
    assert len(sample.boxes) == len(boxes)
    assert iou(sample.boxes, boxes).max(axis=0).min() > least
