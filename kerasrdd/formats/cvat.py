"""CVAT's XML, version 1.1: one file for a whole task or project, of images or of video frames."""

import math
from collections import defaultdict
from functools import partial
from pathlib import Path, PurePosixPath

from kerasrdd.formats.base import Contents, Draft, Format, Item, Reading, ResultFormat, Source
from kerasrdd.formats.common import xml
from kerasrdd.formats.common.files import FileSource
from kerasrdd.formats.common.outlines import (
    Part,
    as_rectangle,
    decimal,
    is_upright,
    joined,
    mask_of_runs,
    parts_of_mask,
    points_of,
)
from kerasrdd.formats.common.tree import Tree
from kerasrdd.formats.objects import (
    LabelledObject,
    outlined,
    parse_name,
    parse_number,
    parse_numbers,
    turned_corners,
)
from kerasrdd.formats.splits import split_named, split_set
from kerasrdd.xml_files import Element, read_xml

BOX_ATTRIBUTES = ("xtl", "ytl", "xbr", "ybr")

Shapes = list[tuple[str, Element]]  # each with its place, for messages


def recognise(path: Path, start: bytes) -> bool:
    return b"<annotations" in start or path.name == "annotations.xml"


class CvatSource(FileSource):
    """A split is a subset, or a file's folder."""

    format = "cvat"

    def list_images(self, file: Path, reading: Reading) -> list[Item]:
        root = read_xml(file, "annotations")

        def item(name: str, subset: str, shapes: Shapes, size: list[str | None]) -> Item:
            image = self.find_image(file, name, subset)
            read = partial(_contents, f"{file}:", shapes, size)
            splits = split_set(subset.lower(), split_named(subset))
            return Item(PurePosixPath(name).stem, image, file, splits, read)

        items = []
        for image in root.iterchildren("image"):
            name = (image.get("name") or "").strip()
            shapes = [(f"{name}, shape {n}", shape) for n, shape in enumerate(image, start=1)]
            size = [image.get("height"), image.get("width")]
            items.append(item(name, image.get("subset", ""), shapes, size))
        size = [root.findtext(f"meta//original_size/{side}") for side in ("height", "width")]
        for (subset, frame), shapes in _frames(root, file, reading).items():
            items.append(item(f"frame_{frame:06.0f}", subset, shapes, size))
        return items


def _frames(root: Element, file: Path, reading: Reading) -> dict[tuple[str, float], Shapes]:
    """Returns the shapes of a video's tracks, by subset and frame."""
    frames: dict[tuple[str, float], Shapes] = defaultdict(list)

    def add_track(track: Element, where: str) -> None:
        for shape in track:
            if shape.tag != "attribute" and shape.get("outside") != "1":
                frame = parse_number(shape.get("frame"), f"{where}, frame")
                place = f"{where.removeprefix(f'{file}: ')}, frame {frame:.0f}"
                frames[track.get("subset", ""), frame].append((place, shape))

    reading.each(f"{file}: track", enumerate(root.iterchildren("track"), start=1), add_track)
    return frames


def _contents(prefix: str, shapes: Shapes, size: list[str | None], reading: Reading) -> Contents:
    parts = reading.each(prefix, shapes, partial(_parts, reading))
    stated_shape = parse_numbers([side or 0 for side in size], f"{prefix} an image's size")
    return Contents(joined(part for found in parts for part in found), stated_shape)


def _parts(reading: Reading, shape: Element, where: str) -> list[Part]:
    if shape.tag == "tag":
        return []
    if shape.tag not in ("box", "ellipse", "polygon", "mask"):
        reading.skip(where, shape.tag)
        return []
    owner = shape if "label" in shape.attrib else next(shape.iterancestors())  # its track
    name = parse_name(owner.get("label"), where)
    group = None if owner.get("group_id", "0") == "0" else owner.get("group_id")
    if shape.tag == "mask" and shape.get("rle"):
        left, top, width, height = xml.attributes(shape, ("left", "top", "width", "height"), where)
        runs = parse_numbers(shape.get("rle", "").split(","), where)
        mask = mask_of_runs(runs, (height, width), where)
        parts = parts_of_mask(name, mask, (left, top), group, where)
    else:
        outline = _outline(shape, where)
        parts = [Part(outlined(name, outline, where), outline, group)]
    flags = (child.text or "" for child in shape if child.get("name") == "difficult")
    difficult = any(flag.strip().lower() in ("true", "1") for flag in flags)
    return [part._replace(found=part.found._replace(difficult=difficult)) for part in parts]


def _outline(shape: Element, where: str) -> list[float]:
    if shape.tag == "polygon":
        points = shape.get("points", "").strip().rstrip(";").replace(";", ",").split(",")
        return parse_numbers(points, where)
    if shape.tag == "box":
        xyxy = xml.attributes(shape, BOX_ATTRIBUTES, where)
    elif shape.tag == "ellipse":
        cx, cy, rx, ry = xml.attributes(shape, ("cx", "cy", "rx", "ry"), where)
        xyxy = [cx - rx, cy - ry, cx + rx, cy + ry]
    else:
        left, top, width, height = xml.attributes(shape, ("left", "top", "width", "height"), where)
        xyxy = [left, top, left + width, top + height]
    degrees = parse_number(shape.get("rotation", "0"), f"{where}, rotation")
    return turned_corners(xyxy, degrees, where)


def open_files(tree: Tree, files: list[Path]) -> list[Source]:
    return [CvatSource(tree, files)]


def write(draft: Draft) -> dict[str, str]:
    root = xml.new_root("annotations")
    xml.add(root, "version", "1.1")
    has_splits = any(image.split for image in draft.images)
    owner = xml.add(xml.add(root, "meta"), "project" if has_splits else "task")
    _add_labels(owner, draft)
    for number, image in enumerate(draft.images):
        fields: dict[str, object] = {"id": number, "name": image.file_name}
        if image.split:
            fields["subset"] = image.split
        if image.shape:
            fields |= {"width": image.shape[1], "height": image.shape[0]}
        element = xml.add(root, "image", **fields)
        for found in image.objects:
            _add_shape(element, found, "auto" if draft.detected else "manual")
    draft.note_unlabelled()
    return {"annotations.xml": xml.as_text(root)}


def _add_labels(owner: Element, draft: Draft) -> None:
    labels = xml.add(owner, "labels")
    any_difficult = any(found.difficult for image in draft.images for found in image.objects)
    checkbox = {"name": "difficult", "mutable": "False", "input_type": "checkbox"}
    for name in draft.classes:
        attributes = xml.add(xml.add_all(labels, "label", {"name": name}), "attributes")
        if any_difficult:
            values = {"default_value": "false", "values": "false"}
            xml.add_all(attributes, "attribute", checkbox | values)


def _add_shape(image: Element, found: LabelledObject, source: str) -> None:
    tag = "box"
    if is_upright(found.corners):
        place = dict(zip(BOX_ATTRIBUTES, map(decimal, found.envelope()), strict=True))
    elif box := as_rectangle(found.corners):
        cx, cy, w, h, angle = box
        unturned = (cx - w / 2, cy - h / 2, cx + w / 2, cy + h / 2)
        place = dict(zip(BOX_ATTRIBUTES, map(decimal, unturned), strict=True))
        place["rotation"] = decimal(math.degrees(angle), 6)
    else:
        tag = "polygon"
        place = {"points": ";".join(f"{x},{y}" for x, y in points_of(found.corners))}
    shape = xml.add(image, tag, label=found.name, source=source, occluded=0, **place, z_order=0)
    if found.difficult:
        xml.add(shape, "attribute", "true", name="difficult")


FORMAT = Format(
    "cvat",
    (".xml",),
    recognise,
    open=open_files,
    write=write,
    results=ResultFormat(write, ".xml", ("annotations.xml",)),
)
