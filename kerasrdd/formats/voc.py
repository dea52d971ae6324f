"""PASCAL VOC's XML and its oriented kin: SSDD, DIOR-R, roLabelImg, DroneVehicle, FAIR1M, HRSC2016.

VOC counts pixels from one and includes both ends, so `xmin` 1 to `xmax` 10 is read as the span
from 0 to 10. Exact overlap of such boxes equals the development kit's, with its added ones.
"""

import math
import re
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.formats.base import Contents, Draft, DraftImage, Format, Reading
from kerasrdd.formats.common import xml
from kerasrdd.formats.common.outlines import as_rectangle, decimal, is_upright
from kerasrdd.formats.objects import (
    LabelledObject,
    box_corners,
    outlined,
    parse_name,
    parse_number,
    parse_numbers,
    turned_corners,
    upright_corners,
)
from kerasrdd.xml_files import Element, read_xml

VOC_TAGS = ("xmin", "ymin", "xmax", "ymax")
# SSDD's centre, size and angle agree with its corners only roughly.
CORNER_TAGS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
DIOR_TAGS = tuple(
    f"{axis}_{corner}"
    for corner in ("left_top", "right_top", "right_bottom", "left_bottom")
    for axis in "xy"
)
# These two are in our convention already.
ROLABELIMG_TAGS = ("cx", "cy", "w", "h", "angle")
HRSC_TAGS = ("mbox_cx", "mbox_cy", "mbox_w", "mbox_h", "mbox_ang")
ANGLE_TAGS = frozenset(("angle", "rotation", "theta"))
FLAG_WORDS = {"": False, "0": False, "false": False, "unspecified": False, "true": True}
ROOT = re.compile(rb"<(annotation|HRSC_Image)[\s>/]")
NUMBERED = re.compile(r"[xy]\d+")

Fields = dict[Any, Element]


def recognise(path: Path, start: bytes) -> bool:
    return ROOT.search(start) is not None


def read(path: Path, image: Path | None, reading: Reading) -> Contents:
    root = read_xml(path, "annotation", "HRSC_Image")
    if root.tag == "HRSC_Image":
        reading.dialects.add("hrsc2016")
        ships = reading.each(f"{path}: object", enumerate(root.iter("HRSC_Object"), 1), _ship)
        return Contents(ships, _stated_shape(root, "Img_SizeHeight", "Img_SizeWidth"))
    elements = enumerate(root.iter("object"), start=1)
    objects = reading.each(f"{path}: object", elements, partial(_object, reading))
    size = next(root.iterchildren("size"), None)
    return Contents(objects, None if size is None else _stated_shape(size, "height", "width"))


def _stated_shape(element: Element, *tags: str) -> list[float] | None:
    try:
        return xml.numbers(element, tags, "")
    except InputError:
        return None  # tools that don't know it leave it empty


def _ship(element: Element, where: str) -> LabelledObject:
    """HRSC2016's fine classes are read as the one class that the benchmark scores."""
    corners = box_corners(xml.numbers(element, HRSC_TAGS, where), where)
    return LabelledObject("ship", corners, _is_difficult(xml.children(element), where))


def _object(reading: Reading, element: Element, where: str) -> LabelledObject | None:
    fields = xml.children(element)
    if "possibleresult" in fields:
        reading.dialects.add("fair1m")
        return _fair1m_object(fields, where)
    if "deleted" in fields and xml.text_of(fields, "deleted") == "1":  # the online LabelMe
        return None
    name = parse_name(xml.text_of(fields, "name"), where)
    difficult = _is_difficult(fields, where)
    if "rotated_bndbox" in fields or "robndbox" in fields:
        dialect, corners = _turned_box(fields, where)
        reading.dialects.add(dialect)
        return LabelledObject(name, corners, difficult)
    if "polygon" in fields and (len(fields["polygon"]) or "bndbox" not in fields):
        outline = _outline(fields["polygon"], where)
        return outlined(name, outline, where)._replace(difficult=difficult)
    if "bndbox" in fields:
        return LabelledObject(name, _box_corners(fields, where), difficult)
    if "point" in fields:  # DroneVehicle has a few
        reading.skip(where, "point")
        return None
    raise InputError(f"{where}: needs a <bndbox>, <robndbox>, <rotated_bndbox> or <polygon>")


def _fair1m_object(fields: Fields, where: str) -> LabelledObject:
    if (unit := xml.text_of(fields, "coordinate").lower()) not in ("", "pixel"):
        raise InputError(f"{where}: its coordinates are in {unit[:40]}, and must be in pixels")
    name = parse_name(fields["possibleresult"].findtext("name"), where)
    texts = [text for point in fields["points"] for text in (point.text or "").split(",")]
    return outlined(name, parse_numbers(texts, where), where)


def _is_difficult(fields: Fields, where: str) -> bool:
    flag = xml.text_of(fields, "difficult").lower()
    if flag in FLAG_WORDS:
        return FLAG_WORDS[flag]
    return parse_number(flag, f"{where}, <difficult>") != 0


def _turned_box(fields: Fields, where: str) -> tuple[str, list[float]]:
    """Returns the dialect and the corners."""
    if (box := fields.get("rotated_bndbox")) is not None:
        return "ssdd", xml.numbers(box, CORNER_TAGS, where)
    box = fields["robndbox"]
    if DIOR_TAGS[0] in xml.children(box):
        return "dior-r", xml.numbers(box, DIOR_TAGS, where)
    return "rolabelimg", box_corners(xml.numbers(box, ROLABELIMG_TAGS, where), where)


def _outline(polygon: Element, where: str) -> list[float]:
    """Reads `<x1>`, `<y1>` and so on, or the online LabelMe's `<pt>` elements."""
    if points := list(polygon.iterchildren("pt")):
        return [value for point in points for value in xml.numbers(point, "xy", where)]
    numbers = sorted({int(child.tag[1:]) for child in polygon if NUMBERED.fullmatch(child.tag)})
    return xml.numbers(polygon, [f"{axis}{number}" for number in numbers for axis in "xy"], where)


def _box_corners(fields: Fields, where: str) -> list[float]:
    box = fields["bndbox"]
    if len(box) != len(VOC_TAGS) or not ANGLE_TAGS.isdisjoint(fields):
        inner = xml.children(box)
        if "x3" in inner:  # as converters of DOTA's labels write
            return list(outlined("", _outline(box, where), where).corners)
        _check_not_turned(fields | inner, where)
    left, top, right, bottom = xml.numbers(box, VOC_TAGS, where)
    if right < left or bottom < top:
        raise InputError(f"{where}: xmax or ymax is less than its minimum")
    if "attributes" in fields and (degrees := _cvat_rotation(fields["attributes"], where)):
        return turned_corners((left, top, right, bottom), degrees, where)  # CVAT counts from zero
    return upright_corners(left - 1, top - 1, right, bottom)


def _check_not_turned(fields: Fields, where: str) -> None:
    for tag in ANGLE_TAGS.intersection(fields):
        if parse_number(xml.text_of(fields, tag) or 0, f"{where}, <{tag}>"):
            raise InputError(
                f"{where}: its <{tag}> may be in degrees or radians, and run either way; "
                "give the box as a <robndbox> or a <polygon>"
            )


def _cvat_rotation(attributes: Element, where: str) -> float:
    for attribute in attributes:
        if (attribute.findtext("name") or "").strip() == "rotation":
            return parse_number(attribute.findtext("value"), f"{where}, rotation")
    return 0


def write(draft: Draft) -> dict[str, str]:
    folder = "" if draft.detected else "Annotations/"
    return {f"{folder}{image.stem}.xml": _text(image) for image in draft.labelled_images()}


def _text(image: DraftImage) -> str:
    root = xml.new_root("annotation")
    xml.add(root, "filename", PurePosixPath(image.file_name).name)
    if image.shape:
        xml.add_all(root, "size", {"width": image.shape[1], "height": image.shape[0], "depth": 3})
    for found in image.objects:
        _add_object(root, found)
    return xml.as_text(root)


def _add_object(root: Element, found: LabelledObject) -> None:
    """Every object has a `<bndbox>`, for plain readers. A turned one has its own shape too."""
    left, top, right, bottom = found.envelope()
    is_plain = is_upright(found.corners) and min(right - left, bottom - top) >= 1
    box = None if is_plain else as_rectangle(found.corners)
    fields = {"type": "robndbox" if box else "bndbox", "name": found.name, "pose": "Unspecified"}
    element = xml.add_all(root, "object", fields | {"truncated": "0"})
    xml.add(element, "difficult", int(found.difficult))
    ends = (min(left + 1, right), min(top + 1, bottom), right, bottom)
    xml.add_all(element, "bndbox", dict(zip(VOC_TAGS, map(decimal, ends), strict=True)))
    if box:
        texts = [*map(decimal, box[:4]), decimal(box[4] % math.pi, 8)]
        xml.add_all(element, "robndbox", dict(zip(ROLABELIMG_TAGS, texts, strict=True)))
    elif not is_plain:
        texts = list(map(decimal, found.corners))
        xml.add_all(element, "polygon", dict(zip(CORNER_TAGS, texts, strict=True)))


FORMAT = Format(
    "voc",
    (".xml",),
    recognise,
    read=read,
    write=write,
    image_folder="JPEGImages",
    dialects=("dior-r", "dronevehicle", "fair1m", "hrsc2016", "rolabelimg", "ssdd"),
)
