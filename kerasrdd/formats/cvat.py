"""CVAT's XML, version 1.1: one file for a whole task or project, of images or of video frames."""

import math
from pathlib import Path
from typing import NamedTuple

from kerasrdd.formats import xml
from kerasrdd.formats.objects import (
    LabelledObject,
    Notes,
    box_corners,
    outlined,
    parse_name,
    parse_number,
    parse_numbers,
)
from kerasrdd.xml_files import read_xml


class Image(NamedTuple):
    file_name: str
    subset: str
    objects: list[LabelledObject]


def read(path: Path, notes: Notes) -> list[Image]:
    root, images = read_xml(path, "annotations"), []
    for element in root.findall("image"):
        file_name = (element.get("name") or "").strip()
        found = (
            _object(shape, shape.get("label"), f"{path}: {file_name}, shape {number}", notes)
            for number, shape in enumerate(element, start=1)
            if shape.tag != "tag"
        )
        images.append(Image(file_name, element.get("subset", ""), [f for f in found if f]))
    frames: dict[tuple[str, float], Image] = {}
    for number, track in enumerate(root.findall("track"), start=1):
        where, subset = f"{path}: track {number}", track.get("subset", "")
        for shape in track:
            if shape.tag != "attribute" and shape.get("outside") != "1":
                frame = parse_number(shape.get("frame"), f"{where}, frame")
                image = frames.setdefault(
                    (subset, frame), Image(f"frame_{frame:06.0f}", subset, [])
                )
                if labelled := _object(shape, track.get("label"), where, notes):
                    image.objects.append(labelled)
    return [*images, *frames.values()]


def _object(
    shape: xml.Element, label: str | None, where: str, notes: Notes
) -> LabelledObject | None:
    name = parse_name(label, where)
    if shape.tag == "polygon":
        points = shape.get("points", "").strip().rstrip(";").replace(";", ",").split(",")
        return outlined(name, parse_numbers(points, where), where)
    if shape.tag == "box":
        left, top, right, bottom = xml.attributes(shape, ("xtl", "ytl", "xbr", "ybr"), where)
        box = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
    elif shape.tag == "ellipse":
        cx, cy, rx, ry = xml.attributes(shape, ("cx", "cy", "rx", "ry"), where)
        box = [cx, cy, 2 * rx, 2 * ry]
    elif shape.tag == "mask":
        left, top, w, h = xml.attributes(shape, ("left", "top", "width", "height"), where)
        box = [left + w / 2, top + h / 2, w, h]
    else:
        notes.skip(where, shape.tag)
        return None
    # The rotation is in degrees, clockwise about the centre.
    angle = math.radians(parse_number(shape.get("rotation", "0"), f"{where}, rotation"))
    return LabelledObject(name, box_corners([*box, angle], where))
