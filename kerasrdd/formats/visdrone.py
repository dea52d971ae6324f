"""VisDrone's detection labels: left, top, width, height, score, class, truncation, occlusion.

A score of 0 marks a box that the benchmark ignores, as it does ignored regions and `others`.
These are difficult objects, so that they are taught neither as objects nor as background.
"""

import re
from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines
from kerasrdd.formats.base import Contents, Format, Reading, Source
from kerasrdd.formats.common.folders import FolderSource
from kerasrdd.formats.common.tree import Tree, head
from kerasrdd.formats.objects import LabelledObject, parse_numbers, turned_corners

CLASSES = (
    *("pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning-tricycle", "bus", "motor"),
)
NAMES = dict(enumerate(("ignored region", *CLASSES, "others")))
LINE = re.compile(rb"(?:[-+.\deE]++ *, *){7}[-+.\deE]++ *,?\s*$")


def recognise(path: Path, start: bytes) -> bool:
    return LINE.match(start.partition(b"\n")[0]) is not None


def holds_detections(path: Path) -> bool:
    """A result's truncation and occlusion are -1."""
    return head(path).partition(b"\n")[0].replace(b" ", b"").rstrip().endswith(b"-1,-1")


def read(path: Path, image: Path | None, reading: Reading) -> Contents:
    return Contents(reading.each(f"{path}: line", numbered_lines(path), _object))


def _object(line: str, where: str) -> LabelledObject:
    fields = line.removesuffix(",").split(",")
    if len(fields) != 8:
        raise InputError(f"{where}: expected eight numbers, between commas")
    left, top, width, height, score, label, *_ = parse_numbers(fields, where)
    if label not in NAMES:
        raise InputError(f"{where}: VisDrone has no class number {fields[5]}")
    name = NAMES[int(label)]
    corners = turned_corners((left, top, left + width, top + height), 0, where)
    return LabelledObject(name, corners, difficult=score == 0 or name not in CLASSES)


def open_files(tree: Tree, files: list[Path]) -> list[Source]:
    source = FolderSource(tree, files, "visdrone", read)
    source.classes = CLASSES
    return [source]


FORMAT = Format(
    "visdrone", (".txt",), recognise, read=read, open=open_files, holds_detections=holds_detections
)
