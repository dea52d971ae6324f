"""LabelMe's JSON, one file for each image. Turned boxes are X-AnyLabeling's `rotation` shapes."""

import base64
import json
import math
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import check_file, read_json
from kerasrdd.formats.base import Contents, Draft, DraftImage, Format, Reading, Source
from kerasrdd.formats.common.folders import FolderSource
from kerasrdd.formats.common.locating import parts_of
from kerasrdd.formats.common.outlines import (
    Part,
    as_rectangle,
    is_upright,
    joined,
    parts_of_mask,
    points_of,
)
from kerasrdd.formats.common.tree import Tree
from kerasrdd.formats.objects import (
    LabelledObject,
    box_corners,
    fields_of,
    outlined,
    parse_name,
    parse_numbers,
    upright_corners,
)
from kerasrdd.imagery.images import IMAGE_SUFFIXES

WITHOUT_AREA = ("point", "points", "line", "linestrip")
KEYS = re.compile(rb'"shapes"\s*:\s*\[|"imageData"\s*:')
VERSION = "5.0.1"  # of LabelMe, which warns of files from another major release


def recognise(path: Path, start: bytes) -> bool:
    return KEYS.search(start) is not None


def read(path: Path, image: Path | None, reading: Reading) -> Contents:
    if not check_file(path):
        return Contents([])
    content = read_json(path)
    with fields_of(path):
        shapes = enumerate(list(content["shapes"]), start=1)
        sides = [content.get("imageHeight") or 0, content.get("imageWidth") or 0]
        stated_shape = parse_numbers(sides, f"{path}: the image's size")
        own_image = _image_of(content, path, image)
    parts = reading.each(f"{path}: shape", shapes, partial(_parts, reading))
    return Contents(joined(part for found in parts for part in found), stated_shape, own_image)


def _image_of(content: dict[str, Any], path: Path, namesake: Path | None) -> Any:
    """A file that was copied or renamed with its image still names the old one."""
    written = str(content.get("imagePath") or "").strip().replace("\\", "/")
    named = Path(os.path.normpath(path.parent / written))
    if namesake and namesake.stem != named.stem:
        return None
    beside = (path.parent / name for name in parts_of(written)[-1:])
    for candidate in (named, *beside):
        if candidate.suffix.lower() in IMAGE_SUFFIXES and os.path.isfile(candidate):
            is_rival = namesake and namesake.parent == path.parent != candidate.parent
            return None if is_rival else candidate
    if namesake is None and content.get("imageData"):
        return _decoded(content["imageData"], cv2.IMREAD_COLOR_RGB, f"{path}: imageData")
    return None


def _decoded(text: str, mode: int, where: str) -> np.ndarray:
    try:
        picture = cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), mode)
    except ValueError, cv2.error:
        picture = None
    if picture is None:
        raise InputError(f"{where}: not an image that can be read")
    return picture


def _parts(reading: Reading, shape: dict[str, Any], where: str) -> list[Part]:
    kind = (shape.get("shape_type") or "polygon").strip().lower()
    if kind in WITHOUT_AREA:
        reading.skip(where, kind)
        return []
    name = parse_name(shape["label"], where)
    points = parse_numbers([value for x, y in shape["points"] for value in (x, y)], where)
    group = None if shape.get("group_id") is None else str(shape["group_id"])
    if kind == "mask" and shape.get("mask"):
        mask = _decoded(shape["mask"], cv2.IMREAD_GRAYSCALE, f"{where}, mask")
        parts = parts_of_mask(name, mask, (min(points[::2]), min(points[1::2])), group, where)
    else:
        outline = _outline(kind, points, where)
        parts = [Part(outlined(name, outline, where), outline, group)]
    difficult = True in (shape.get("difficult"), (shape.get("flags") or {}).get("difficult"))
    return [part._replace(found=part.found._replace(difficult=difficult)) for part in parts]


def _outline(kind: str, points: list[float], where: str) -> list[float]:
    if kind == "circle":
        x, y, rim_x, rim_y = points
        side = 2 * math.hypot(rim_x - x, rim_y - y)
        return box_corners([x, y, side, side, 0], where)
    if kind in ("rectangle", "mask") and len(points) == 4:
        return upright_corners(*points)
    return points


class LabelMeSource(FolderSource):
    names_images = True


def open_files(tree: Tree, files: list[Path]) -> list[Source]:
    return [LabelMeSource(tree, files, "labelme", read)]


def write(draft: Draft) -> dict[str, str]:
    files = {}
    for image in draft.labelled_images():
        name = image.file_in("", ".json")
        height, width = image.shape or (None, None)
        content: dict[str, Any] = {
            "version": VERSION,
            "flags": {},
            "shapes": [_shape(found) for found in image.objects],
            "imagePath": _way_to(image, (draft.folder / name).parent),
            "imageData": None,
            "imageHeight": height,
            "imageWidth": width,
        }
        files[name] = json.dumps(content, ensure_ascii=False) + "\n"
    return files


def _way_to(image: DraftImage, folder: Path) -> str:
    if image.path is None:
        return image.file_name
    try:
        return Path(os.path.relpath(image.path, folder)).as_posix()
    except ValueError:  # they are on two of Windows's drives
        return image.path.absolute().as_posix()


def _shape(found: LabelledObject) -> dict[str, Any]:
    shape: dict[str, Any] = {"label": found.name, "group_id": None, "flags": {}}
    if is_upright(found.corners):
        shape |= {"shape_type": "rectangle", "points": points_of(found.envelope())}
    elif box := as_rectangle(found.corners):
        # X-AnyLabeling's direction is that of the first side, in radians from 0 to 2 pi.
        points = points_of(box_corners(box, ""))
        shape |= {"shape_type": "rotation", "points": points, "direction": box[4]}
    else:
        shape |= {"shape_type": "polygon", "points": points_of(found.corners)}
    shape["difficult"] = found.difficult
    return shape if found.score is None else shape | {"score": round(found.score, 4)}


FORMAT = Format(
    "labelme",
    (".json",),
    recognise,
    read=read,
    open=open_files,
    write=write,
    image_folder="{split}",
)
