"""COCO's JSON: upright boxes, or oriented ones from its polygons, masks and CVAT's rotations.

A crowd is a difficult object. An annotation is one object, however many parts it has.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.boxes.convert import alignment, from_corners
from kerasrdd.errors import InputError
from kerasrdd.files import MAX_JSON_BYTES, check_file, read_json
from kerasrdd.formats.base import (
    Contents,
    Draft,
    DraftImage,
    Format,
    Item,
    LabelledImage,
    Reading,
    ResultFormat,
    Source,
)
from kerasrdd.formats.common.files import FileSource
from kerasrdd.formats.common.outlines import (
    check_mask_size,
    is_upright,
    mask_of_runs,
    mask_outlines,
)
from kerasrdd.formats.common.tree import Tree, mentions
from kerasrdd.formats.objects import (
    LabelledObject,
    fields_of,
    outlined,
    parse_name,
    parse_number,
    parse_numbers,
    turned_corners,
    upright_corners,
)
from kerasrdd.formats.results import ResultImage, Row, Rows
from kerasrdd.formats.splits import split_named

# Polygons' smallest rectangles follow the axes in photographs, but not when seen from above.
PHOTOGRAPH_ALIGNMENT = 0.4
OUTLINES_MEASURED, MASKS_MEASURED = 2000, 200
TOP_KEYS = re.compile(rb'"(images|annotations|categories|licenses|info)"\s*:')
OTHER_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_")
ANGLE_KEYS = frozenset(("angle", "theta", "rbbox", "obb"))

Entry = dict[str, Any]


@dataclass
class CocoTruth:
    """What COCO's own scoring and result files need, beyond the boxes."""

    images: dict[str, dict[str, Any]]  # by their ids as text, which name a dataset's samples
    category_ids: dict[str, Any]  # by class name
    # Rows of image name, class name, x, y, w, h, area and whether it is a crowd.
    annotations: list[tuple[str, str, float, float, float, float, float, bool]]


def recognise(path: Path, start: bytes) -> bool:
    """A file that is cut short may have lost its categories, and must be reported."""
    if path.name.startswith("instances_") or path.name.endswith(".coco.json"):
        return True
    if not TOP_KEYS.search(start):
        return False
    has_images = mentions(path, b'"images"', b'"file_name"')
    if has_images and (mentions(path, b'"categories"') or split_named(path.stem)):
        return True
    return mentions(path, b'"annotations"', b'"image_id"', b'"category_id"')


def holds_detections(path: Path) -> bool:
    if check_file(path) > MAX_JSON_BYTES or not mentions(path, b'"score"'):
        return False
    try:
        content = read_json(path)
        entries = content if isinstance(content, list) else content["annotations"]
        return all("score" in entry for entry in entries)
    except InputError, KeyError, TypeError:
        return False


def read_bbox(entry: Entry, where: str) -> tuple[float, float, float, float]:
    if not isinstance(entry["bbox"], list) or len(entry["bbox"]) != 4:
        raise InputError(f"{where}: bbox must be [x, y, width, height]")
    x, y, w, h = parse_numbers(entry["bbox"], where)
    if min(w, h) < 0:
        raise InputError(f"{where}: a negative width or height")
    return x, y, w, h


def read_outline(entry: Entry, where: str) -> list[float]:
    """Returns the points of all an object's polygons, or around its mask; none for a bare box."""
    shapes = entry.get("segmentation")
    if _is_mask(shapes):
        return [value for part in mask_outlines(_mask(entry, where)) for value in part]
    if not shapes or not isinstance(shapes, list):
        return []
    nested = isinstance(shapes[0], list)
    outline = parse_numbers([v for part in shapes for v in part] if nested else shapes, where)
    return outline if len(outline) >= 6 else []


def _is_mask(segmentation: Any) -> bool:
    return isinstance(segmentation, dict) and bool(segmentation.get("counts"))


def _mask(entry: Entry, where: str) -> np.ndarray:
    """COCO's runs go down the columns."""
    runs = entry["segmentation"]["counts"]
    height, width = parse_numbers(entry["segmentation"]["size"], where)
    if not isinstance(runs, str):
        return mask_of_runs(parse_numbers(runs, where), (width, height), where).T
    import hotcoco

    check_mask_size((height, width), where)
    return hotcoco.mask.decode({"counts": runs, "size": [int(height), int(width)]})


def _rotation(entry: Entry, where: str) -> float:
    """CVAT gives an unturned box, and degrees clockwise about its centre."""
    attributes = entry.get("attributes")
    degrees = (attributes if isinstance(attributes, dict) else entry).get("rotation")
    return parse_number(degrees, f"{where}, rotation") if degrees else 0


class CocoFile:
    """One file's contents."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path = path
        content = read_json(path)
        with fields_of(path):
            categories = content["categories"]
            where = f"{path}: a category"
            self.names = {str(c["id"]): parse_name(c["name"], where) for c in categories}
            self.category_ids = {self.names[str(c["id"])]: c["id"] for c in categories}
            self.images = {str(image["id"]): image for image in content["images"]}
            self.file_names = {n: image["file_name"].strip() for n, image in self.images.items()}
            if len(self.images) < len(content["images"]) or len(self.names) < len(categories):
                raise InputError(f"{path}: two images, or two categories, have the same id")
            self.entries = list(content.get("annotations", []))
        self.by_image: dict[str, list[tuple[int, Entry]]] = {name: [] for name in self.images}
        numbered = ((n, (n, entry)) for n, entry in enumerate(self.entries, start=1))
        reading.each(f"{path}: annotation", numbered, self._file_under_image)

    def _file_under_image(self, numbered: tuple[int, Entry], where: str) -> None:
        self.by_image[str(numbered[1]["image_id"])].append(numbered)

    def contents(self, image: str, oriented: bool, reading: Reading) -> Contents:
        read = partial(self.labelled_object, oriented, reading)
        objects = reading.each(f"{self.path}: annotation", self.by_image[image], read)
        sides = [self.images[image].get(side) or 0 for side in ("height", "width")]
        return Contents(objects, parse_numbers(sides, f"{self.path}: the size of image {image}"))

    def labelled_object(
        self, oriented: bool, reading: Reading, entry: Entry, where: str
    ) -> LabelledObject:
        name = self.names[str(entry["category_id"])]
        crowd = self._is_crowd(entry)
        area = None if entry.get("area") is None else parse_number(entry["area"], where)
        if not entry.get("bbox") and (outline := read_outline(entry, where)):
            x, y, right, bottom = outlined(name, outline, where).envelope()
        else:
            x, y, w, h = read_bbox(entry, where)
            right, bottom = x + w, y + h
        xyxy = (x, y, right, bottom)
        if degrees := _rotation(entry, where):
            return LabelledObject(name, turned_corners(xyxy, degrees, where), crowd, area=area)
        outline = read_outline(entry, where) if oriented else []
        if not outline and reading.boxes != "upright" and not ANGLE_KEYS.isdisjoint(entry):
            _check_not_turned(entry, where)
        corners = outlined(name, outline, where).corners if outline else upright_corners(*xyxy)
        return LabelledObject(name, corners, crowd, xyxy, area=area)

    def _is_crowd(self, entry: Entry) -> bool:
        """CVAT, and tools like it, mark every mask as a crowd."""
        if entry.get("iscrowd") not in (1, "1"):
            return False
        from_cvat = isinstance(entry.get("attributes"), dict) or self._has_only_crowds
        return not (_is_mask(entry.get("segmentation")) and from_cvat)

    @cached_property
    def _has_only_crowds(self) -> bool:
        return all(e.get("iscrowd") in (1, "1") for e in self.entries if isinstance(e, dict))

    def looks_oriented(self) -> bool:
        """Whether its outlines are turned rectangles, or lie at any angle as seen from above."""
        entries = [e for e in self.entries if isinstance(e, dict)]
        masks = sum(_is_mask(entry.get("segmentation")) for entry in entries)
        most = MASKS_MEASURED if 2 * masks > len(entries) else OUTLINES_MEASURED
        outlines = [entry for entry in entries if entry.get("segmentation")]
        measured = enumerate(outlines[:: len(outlines) // most + 1])
        found = Reading(lenient=True).each("", measured, _outlined_object)
        if not found:
            return False
        aligned = alignment(from_corners([shape.corners for shape in found])[:, 4])
        if np.mean([shape.xyxy is None for shape in found]) > 0.9:  # they have four corners
            return not all(is_upright(shape.corners) for shape in found) and aligned < 0.99999
        has_turned_boxes = Reading(lenient=True).each("", enumerate(entries), _rotation)
        mostly_outlines = 2 * len(outlines) > len(entries)
        return any(has_turned_boxes) or (mostly_outlines and aligned < PHOTOGRAPH_ALIGNMENT)


def _outlined_object(entry: Entry, where: str) -> LabelledObject | None:
    outline = read_outline(entry, where)
    return outlined("", outline, where) if outline else None


def _check_not_turned(entry: Entry, where: str) -> None:
    if key := next((key for key in sorted(ANGLE_KEYS) if entry.get(key)), None):
        raise InputError(
            f"{where}: its {key!r} follows no standard; give the corners as its segmentation, "
            "or read the upright box with boxes='upright' (--boxes upright)"
        )


class CocoSource(FileSource):
    """A file for each split, such as `annotations/instances_val2017.json`."""

    format = "coco"

    def __init__(self, tree: Tree, files: list[Path]) -> None:
        self.opened: dict[Path, CocoFile] = {}
        self.last_read: list[Path] = []
        super().__init__(tree, files)

    def list_images(self, file: Path, reading: Reading) -> list[Item]:
        self.opened[file] = opened = CocoFile(file, reading)
        return [
            Item(
                name,
                self.find_image(file, file_name),
                file,
                frozenset(),
                partial(self._contents, opened, name),
            )
            for name, file_name in opened.file_names.items()
        ]

    def items(self, splits: Collection[str], reading: Reading) -> list[Item]:
        items = super().items(splits, reading)
        self.last_read = [file for file in self.files_of(splits) if file in self.opened]
        self.classes = [name for file in self.last_read for name in self.opened[file].category_ids]
        if len(self.last_read) <= 1:
            return items
        titles: dict[Path | None, str] = dict(self.titles.items())  # ids hold within one file only
        return [item._replace(name=f"{titles[item.label_file]}/{item.name}") for item in items]

    def _contents(self, opened: CocoFile, image: str, reading: Reading) -> Contents:
        oriented = reading.boxes == "oriented" or (reading.boxes is None and self._looks_oriented)
        return opened.contents(image, oriented, reading)

    @cached_property
    def _looks_oriented(self) -> bool:
        """One file decides for every split: the smallest that has outlines."""
        for file in sorted(self.files, key=check_file):
            if mentions(file, b'"segmentation"'):
                self.listed(file)
                opened = self.opened.get(file)
                if opened and any(
                    isinstance(e, dict) and e.get("segmentation") for e in opened.entries
                ):
                    return opened.looks_oriented()
        return False

    def truth(self, images: Sequence[LabelledImage]) -> CocoTruth | None:
        if len(self.last_read) != 1:
            return None
        opened = self.opened[self.last_read[0]]
        listed = {
            name: {"id": image["id"], "file_name": opened.file_names[name]}
            for name, image in opened.images.items()
        }
        rows = [_truth_row(image.name, found) for image in images for found in image.objects]
        return CocoTruth(listed, opened.category_ids, rows)


def _truth_row(image: str, found: LabelledObject) -> Any:
    x, y, right, bottom = found.envelope()
    w, h = round(right - x, 8), round(bottom - y, 8)
    area = w * h if found.area is None else found.area
    return image, found.name, x, y, w, h, area, found.difficult


def open_files(tree: Tree, files: list[Path]) -> list[Source]:
    """Beside `instances_` files, one for another task or of their images again is passed over."""
    by_folder = defaultdict(list)
    for file in files:
        if file.name.startswith("instances_"):
            by_folder[file.parent].append(file)
    kept = [file for file in files if not _is_redundant(file, by_folder.get(file.parent, []))]
    return [CocoSource(tree, kept)]


def _is_redundant(file: Path, instances: list[Path]) -> bool:
    if not instances or file in instances:
        return False
    if file.name.startswith(OTHER_TASKS):
        return True

    def images_of(path: Path) -> set[str]:
        return set(CocoFile(path, Reading(lenient=True)).file_names.values())

    try:
        return images_of(file) <= set().union(*map(images_of, instances))
    except InputError:
        return False  # reading it reports why


def write(draft: Draft) -> dict[str, str]:
    draft.note_unlabelled()
    turned = draft.detected or not draft.is_upright()
    return {
        f"annotations/instances_{split or 'default'}.json": _text(images, draft.classes, turned)
        for split, images in draft.by_split().items()
    }


def _text(images: list[DraftImage], classes: list[str], turned: bool) -> str:
    """`bbox` is a box's envelope, and `segmentation` its corners."""
    ids = {name: number for number, name in enumerate(classes, start=1)}
    listed: list[Entry] = []
    annotations: list[Entry] = []
    for number, image in enumerate(images, start=1):
        size = {"width": image.shape[1], "height": image.shape[0]} if image.shape else {}
        listed.append({"id": number, "file_name": image.file_name, **size})
        for found in image.objects:
            owners = {
                "id": len(annotations) + 1,
                "image_id": number,
                "category_id": ids[found.name],
            }
            annotations.append(owners | _annotation(found, turned))
    categories = [{"id": number, "name": name} for name, number in ids.items()]
    return json.dumps({"images": listed, "categories": categories, "annotations": annotations})


def _annotation(found: LabelledObject, turned: bool) -> Entry:
    x, y, right, bottom = found.envelope()
    x1, y1, x2, y2, x3, y3, x4, y4 = found.corners
    area = abs((x3 - x1) * (y4 - y2) - (x4 - x2) * (y3 - y1)) / 2  # from the diagonals
    annotation = {
        "bbox": [round(value, 4) for value in (x, y, right - x, bottom - y)],
        "segmentation": [[round(value, 4) for value in found.corners]] if turned else [],
        "area": round(area, 4),
        "iscrowd": int(found.difficult),
    }
    return annotation if found.score is None else annotation | {"score": round(found.score, 4)}


def read_results(path: Path, classes: list[str]) -> Rows:
    """Reads a whole dataset whose annotations have scores."""
    file = CocoFile(path, Reading())
    classes += file.names.values()

    def row(entry: Entry, where: str) -> Row:
        found = file.labelled_object(True, Reading(), entry, where)
        return Row(found.name, parse_number(entry["score"], where), list(found.corners), where)

    for image, entries in file.by_image.items():
        rows = Reading().each(f"{path}: annotation", entries, row)
        yield ResultImage(file.file_names[image]), rows


FORMAT = Format(
    "coco",
    (".json",),
    recognise,
    open=open_files,
    holds_detections=holds_detections,
    write=write,
    results=ResultFormat(write, ".coco.json", read=read_results),
)
