"""COCO's JSON, read as upright boxes. A crowd is read as a difficult object."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kerasrdd.data.sample import LabelledObject, parse_number, upright_corners
from kerasrdd.errors import InputError
from kerasrdd.files import read_bytes

MAX_JSON_BYTES = 2 * 2**30


@dataclass
class CocoTruth:
    """What COCO's own scoring and result files need, beyond the boxes."""

    images: dict[str, dict[str, Any]]  # by their ids as text, which name a dataset's samples
    category_ids: dict[str, Any]  # by class name
    # Rows of image name, class name, x, y, w, h, area and whether it is a crowd.
    annotations: list[tuple[str, str, float, float, float, float, float, bool]]


def read_json(path: Path) -> Any:
    content = read_bytes(path, MAX_JSON_BYTES)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error


@contextmanager
def fields_of(where: object) -> Iterator[None]:
    """Reports JSON of the wrong shape as the user's mistake."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{where}: {error} is missing, or is an unknown id") from error
    except (TypeError, AttributeError) as error:
        raise InputError(f"{where}: not laid out as COCO's files are: {error}") from error


def read_bbox(entry: dict[str, Any], where: str) -> tuple[float, float, float, float]:
    if not isinstance(entry["bbox"], list) or len(entry["bbox"]) != 4:
        raise InputError(f"{where}: bbox must be [x, y, width, height]")
    x, y, w, h = (parse_number(str(value), where) for value in entry["bbox"])
    if min(w, h) < 0:
        raise InputError(f"{where}: a negative width or height")
    return x, y, w, h


def read(path: Path) -> tuple[CocoTruth, dict[str, list[LabelledObject]]]:
    """Returns a file's truth, and its objects by image name."""
    content = read_json(path)
    with fields_of(path):
        categories = content["categories"]
        names = {str(category["id"]): category["name"].strip() for category in categories}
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
            area = w * h if entry.get("area") is None else parse_number(str(entry["area"]), where)
            objects[image].append(LabelledObject(name, upright_corners(x, y, x + w, y + h), crowd))
            truth.annotations.append((image, name, x, y, w, h, area, crowd))
    return truth, objects
