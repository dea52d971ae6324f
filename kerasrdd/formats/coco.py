"""COCO's JSON: upright boxes, or oriented ones from its polygons. A crowd is a difficult object."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.boxes.convert import alignment, from_corners
from kerasrdd.errors import InputError
from kerasrdd.files import read_json
from kerasrdd.formats.objects import (
    LabelledObject,
    fields_of,
    outlined,
    parse_name,
    parse_number,
    parse_numbers,
    upright_corners,
)

# Polygons' smallest rectangles follow the axes in photographs, but not when seen from above.
PHOTOGRAPH_ALIGNMENT = 0.4
POLYGONS_MEASURED = 2000


@dataclass
class CocoTruth:
    """What COCO's own scoring and result files need, beyond the boxes."""

    images: dict[str, dict[str, Any]]  # by their ids as text, which name a dataset's samples
    category_ids: dict[str, Any]  # by class name
    # Rows of image name, class name, x, y, w, h, area and whether it is a crowd.
    annotations: list[tuple[str, str, float, float, float, float, float, bool]]


def read_bbox(entry: dict[str, Any], where: str) -> tuple[float, float, float, float]:
    if not isinstance(entry["bbox"], list) or len(entry["bbox"]) != 4:
        raise InputError(f"{where}: bbox must be [x, y, width, height]")
    x, y, w, h = parse_numbers(entry["bbox"], where)
    if min(w, h) < 0:
        raise InputError(f"{where}: a negative width or height")
    return x, y, w, h


def read_outline(entry: dict[str, Any], where: str) -> list[float]:
    """Returns the points of all an object's polygons; none if it has a mask, or only a box."""
    polygons = entry.get("segmentation")
    if not polygons or not isinstance(polygons, list):
        return []
    nested = isinstance(polygons[0], list)
    outline = parse_numbers([v for part in polygons for v in part] if nested else polygons, where)
    return outline if len(outline) >= 6 else []


def looks_oriented(path: Path) -> bool:
    """Whether a file's polygons are turned rectangles, or lie at any angle as seen from above."""
    content, where = read_json(path), str(path)
    with fields_of(path):
        entries = list(content.get("annotations", []))
        entries = entries[:: len(entries) // POLYGONS_MEASURED + 1]
        outlines = (read_outline(entry, where) for entry in entries)
        found = [outlined("", outline, where) for outline in outlines if outline]
    if 2 * len(found) <= len(entries):
        return False
    aligned = alignment(from_corners([shape.corners for shape in found])[:, 4])
    four_cornered = np.mean([shape.xyxy is None for shape in found]) > 0.9
    return aligned < (0.999 if four_cornered else PHOTOGRAPH_ALIGNMENT)


def read(path: Path, oriented: bool) -> tuple[CocoTruth, dict[str, list[LabelledObject]]]:
    """Returns a file's truth, and its objects by image name."""
    content = read_json(path)
    with fields_of(path):
        categories = content["categories"]
        names = {str(c["id"]): parse_name(c["name"], f"{path}: a category") for c in categories}
        images = {
            str(image["id"]): {"id": image["id"], "file_name": image["file_name"].strip()}
            for image in content["images"]
        }
        if len(images) < len(content["images"]) or len(names) < len(categories):
            raise InputError(f"{path}: two images, or two categories, have the same id")
        truth = CocoTruth(images, {names[str(c["id"])]: c["id"] for c in categories}, [])
        annotations = list(content.get("annotations", []))
    objects: dict[str, list[LabelledObject]] = {name: [] for name in images}
    for number, entry in enumerate(annotations, start=1):
        where = f"{path}: annotation {number}"
        with fields_of(where):
            image, name = str(entry["image_id"]), names[str(entry["category_id"])]
            x, y, w, h = read_bbox(entry, where)
            crowd = entry.get("iscrowd") in (1, "1")
            area = w * h if entry.get("area") is None else parse_number(entry["area"], where)
            xyxy = (x, y, x + w, y + h)
            outline = read_outline(entry, where) if oriented else []
            corners = outlined(name, outline, where).corners if outline else upright_corners(*xyxy)
            objects[image].append(LabelledObject(name, corners, crowd, xyxy))
            truth.annotations.append((image, name, x, y, w, h, area, crowd))
    return truth, objects
