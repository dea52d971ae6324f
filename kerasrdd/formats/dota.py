"""DOTA's label files: eight coordinates, a class and an optional difficult flag to a line."""

import re
from pathlib import Path
from urllib.parse import unquote

from kerasrdd.errors import InputError
from kerasrdd.files import list_files, numbered_lines
from kerasrdd.formats.base import Contents, Draft, Format, Reading, ResultFormat
from kerasrdd.formats.common.naming import as_column, file_safe, from_column
from kerasrdd.formats.common.outlines import decimal
from kerasrdd.formats.common.tree import head
from kerasrdd.formats.objects import LabelledObject, parse_name, parse_numbers
from kerasrdd.formats.results import ResultImage, Row, Rows

RESULTS_PREFIX = "Task1_"
HEADERS = ("imagesource:", "gsd:")
FOLDERS = ("labeltxt", "annfiles")
# Any other number after a class is part of its name, as in `Boeing 737`. 2 marks a cut object.
FLAGS = {"0": False, "1": True, "2": True, "0.0": False, "1.0": True, "2.0": True}
SCORE = re.compile(r"0?\.\d*[1-9]\d*")
# Eight numbers and a word. Nine numbers could as well be YOLO's, but for their folder.
LINE = re.compile(rb"(?i)(?:[-+.\d][-+.,\de]*+[ \t]+){8}(?![-+.,\de \t]*$)|imagesource:|gsd:")


def recognise(path: Path, start: bytes) -> bool:
    if path.name.startswith(RESULTS_PREFIX):
        return False
    in_own_folder = any(folder.name.lower().startswith(FOLDERS) for folder in path.parents[:2])
    return in_own_folder or LINE.match(start.partition(b"\n")[0].rstrip()) is not None


def holds_detections(path: Path) -> bool:
    words = head(path).decode(errors="replace").partition("\n")[0].split()
    return len(words) > 9 and SCORE.fullmatch(words[-1]) is not None


def read(path: Path, image: Path | None, reading: Reading) -> Contents:
    return Contents(reading.each(f"{path}: line", numbered_lines(path), _object))


def _object(line: str, where: str) -> LabelledObject | None:
    fields = line.split()
    if line[0] in "iIgG" and line.lower().startswith(HEADERS):
        return None
    if len(fields) < 9:
        raise InputError(f"{where}: expected eight coordinates and a class, between spaces")
    corners = parse_numbers(fields[:8], where)
    words = fields[8:]
    difficult = False
    if len(words) > 1 and (words[-1] in FLAGS or SCORE.fullmatch(words[-1])):
        difficult = FLAGS.get(words.pop(), False)
    return LabelledObject(parse_name(" ".join(words), where), corners, difficult)


def write(draft: Draft) -> dict[str, str]:
    if spaced := [name for name in draft.classes if " " in name]:
        draft.losses.append(f"DOTA's own kit can't read a class with a space, as {spaced[0]!r}")
    return {
        f"{image.split}/labelTxt/{image.stem}.txt".lstrip("/"): "".join(map(_line, image.objects))
        for image in draft.labelled_images()
    }


def _line(found: LabelledObject) -> str:
    return f"{' '.join(map(decimal, found.corners))} {found.name} {int(found.difficult)}\n"


def write_results(draft: Draft) -> dict[str, str]:
    """Task 1: a file for each class, with a scene's name, a score and four corners to a line."""
    lines: dict[str, list[str]] = {name: [] for name in draft.classes}
    for image in draft.images:
        scene = as_column(image.stem)
        for found in image.objects:
            corners = " ".join(f"{value:.2f}" for value in found.corners)
            lines[found.name].append(f"{scene} {found.score:.6f} {corners}\n")
    return {f"{RESULTS_PREFIX}{file_safe(name)}.txt": "".join(rows) for name, rows in lines.items()}


def read_results(path: Path, classes: list[str]) -> Rows:
    files = list_files(path, (".txt",)) if path.is_dir() else [path]
    files = [file for file in files if file.name.lower().startswith(RESULTS_PREFIX.lower())]
    classes += [unquote(file.stem[len(RESULTS_PREFIX) :]) for file in files]
    if not files or len(set(classes)) < len(classes):
        raise InputError(f"{path}: expected one file for each class, named Task1_<class>.txt")
    for name, file in zip(classes, files, strict=True):
        for number, line in numbered_lines(file):
            where, (image, *fields) = f"{file}: line {number}", line.rsplit(None, 9)
            if len(fields) != 9:
                raise InputError(f"{where}: expected an image, a score and eight coordinates")
            score, *corners = parse_numbers(fields, where)
            yield ResultImage(from_column(image)), [Row(name, score, corners, where)]


FORMAT = Format(
    "dota",
    (".txt",),
    recognise,
    read=read,
    holds_detections=holds_detections,
    write=write,
    results=ResultFormat(write_results, patterns=(f"{RESULTS_PREFIX}*.txt",), read=read_results),
    image_folder="{split}/images",
)
