"""Tells which format a set of label files, one for each image, is in."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kerasrdd.data.layouts.base import Reader
from kerasrdd.formats import dota, labelme, voc, yolo
from kerasrdd.formats.splits import USUAL_SPLITS
from kerasrdd.formats.tree import Tree, head

SUFFIXES = (".xml", ".txt", ".json")
DOTA_FOLDERS = ("labeltxt", "annfiles")
NOT_LABELS = re.compile(rf"(?i)(readme.*|licen[sc]e|({'|'.join(USUAL_SPLITS)}))\.txt|.*\.aux\.xml")
FILES_TRIED = 1000
_NUMBER = rb"[-+.\d][-+.,\deE]*"
YOLO_LINE = re.compile(rb"%s([ \t,;]+%s){4,}[ \t]*$" % (_NUMBER + b"+", _NUMBER + b"+"))
DOTA_LINE = re.compile(rb"(%s[ \t]+){8}\S|imagesource:|gsd:" % (_NUMBER + b"+"))


class Format(NamedTuple):
    name: str  # unless the reader notes a more exact one
    read: Reader
    classes: Sequence[str] = ()


def label_files(files: list[Path]) -> list[Path]:
    return [f for f in files if f.name not in yolo.NAME_FILES and not NOT_LABELS.fullmatch(f.name)]


def recognise(files: list[Path], tree: Tree) -> Format | None:
    """The first file that can tell decides: an empty one may be of any format."""
    for file in files[:FILES_TRIED]:
        start, suffix = head(file), file.suffix.lower()
        if suffix == ".xml" and re.search(rb"<(annotation|HRSC_Image)\b", start):
            return Format("voc", voc.read)
        if suffix == ".json" and re.search(rb'"(shapes|imageData|imagePath)"', start):
            return Format("labelme", labelme.read)
        if suffix == ".txt":
            line = next(iter(start.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").splitlines()), b"")
            if any(part.lower() in DOTA_FOLDERS for part in file.parts[len(tree.root.parts) : -1]):
                return Format("dota", dota.read)
            if YOLO_LINE.match(line):
                names = _yolo_names(tree)
                return Format("yolo", yolo.Reader(names), list(names.values()))
            if DOTA_LINE.match(line):
                return Format("dota", dota.read)
    return None


def _yolo_names(tree: Tree) -> dict[int, str]:
    for file in tree.files_near((".yaml", ".yml"), depth=1):
        if isinstance(settings := yolo.read_settings(file), dict) and "names" in settings:
            return yolo.parse_names(settings["names"], file)
    files = tree.files_near(yolo.NAME_FILES, depth=3)
    return yolo.read_names(min(files, key=lambda file: len(file.parts))) if files else {}
