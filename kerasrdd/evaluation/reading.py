"""Reads back the result files that `kerasrdd detect` writes."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from kerasrdd.boxes import from_corners, to_corners
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.files import (
    MAX_JSON_BYTES,
    PathLike,
    list_files,
    numbered_lines,
    read_json,
    read_text,
)
from kerasrdd.formats import coco
from kerasrdd.formats.common.naming import from_column
from kerasrdd.formats.objects import (
    as_quadrilaterals,
    fields_of,
    outlined,
    parse_name,
    parse_number,
    parse_numbers,
    upright_corners,
)
from kerasrdd.outputs.labels import DOTA_PREFIX
from kerasrdd.outputs.tables import CORNER_COLUMNS, from_cell


class Row(NamedTuple):
    name: str
    score: float
    corners: list[float]
    where: str


class ResultFile(NamedTuple):
    classes: list[str]
    by_image: dict[str, list[Row]]  # by the image as the file names it

    def arrays(self, image: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns an image's corners (N, 4, 2), scores and labels."""
        rows, numbers = self.by_image[image], {name: i for i, name in enumerate(self.classes)}
        return (
            as_quadrilaterals([row.corners for row in rows]),
            np.array([row.score for row in rows], float),
            np.array([numbers[row.name] for row in rows], int),
        )


def read_detections(path: PathLike) -> list[Detections]:
    """Returns each image's detections from a JSON, CSV, GeoJSON or COCO file, or a DOTA folder.

    YOLO labels have no scores: `open_dataset` reads them.
    """
    file, results = read_result_file(Path(path).expanduser()), []
    for image in file.by_image:
        corners, scores, labels = file.arrays(image)
        source = Path(image) if image else None
        results.append(Detections(from_corners(corners), scores, labels, file.classes, source))
    return results


def read_result_file(path: Path) -> ResultFile:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    suffix = "" if path.is_dir() else path.suffix.lower()
    readers = {".json": _json, ".geojson": _json, ".jsonl": _json_lines, ".csv": _csv}
    classes: list[str] = []
    by_image: dict[str, list[Row]] = {}
    for image, rows in readers.get(suffix, _dota)(path, classes):
        by_image.setdefault(image, []).extend(rows)
    used = (row.name for rows in by_image.values() for row in rows)
    return ResultFile(list(dict.fromkeys([*classes, *used])), by_image)


# A reader yields images with some of their rows, and adds to `classes` those that the file lists.
Rows = Iterator[tuple[str, list[Row]]]


def _dota(path: Path, classes: list[str]) -> Rows:
    files = list_files(path, (".txt",)) if path.is_dir() else [path]
    files = [file for file in files if file.name.lower().startswith(DOTA_PREFIX.lower())]
    classes += [unquote(file.stem[len(DOTA_PREFIX) :]) for file in files]
    if not files or len(set(classes)) < len(classes):
        raise InputError(f"{path}: expected one file for each class, named Task1_<class>.txt")
    for name, file in zip(classes, files, strict=True):
        for number, line in numbered_lines(file):
            where, (image, *fields) = f"{file}: line {number}", line.rsplit(None, 9)
            if len(fields) != 9:
                raise InputError(f"{where}: expected an image, a score and eight coordinates")
            score, *corners = parse_numbers(fields, where)
            yield from_column(image), [Row(name, score, corners, where)]


def _csv(path: Path, classes: list[str]) -> Rows:
    reader = csv.DictReader(io.StringIO(read_text(path, MAX_JSON_BYTES), newline=""))
    try:
        wanted = ["image", "class", "score", *CORNER_COLUMNS]
        if not set(wanted) <= set(reader.fieldnames or ()):
            raise InputError(
                f"{path}: its first line must name, between commas: {','.join(wanted)}"
            )
        for cells in reader:
            where = f"{path}: line {reader.line_num}"
            if not any(str(cell or "").strip() for cell in cells.values()):
                continue
            if None in cells or None in cells.values():
                raise InputError(f"{where}: has more or fewer cells than the first line")
            score, *corners = parse_numbers([cells[key] for key in wanted[2:]], where)
            name = parse_name(from_cell(cells["class"]), where)
            yield from_cell(cells["image"].strip()), [Row(name, score, corners, where)]
    except csv.Error as error:
        raise InputError(f"{path}: not valid CSV: {error}") from error


def _json_lines(path: Path, classes: list[str]) -> Rows:
    for number, line in numbered_lines(path):
        where = f"{path}: line {number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{where}: not valid JSON: {error}") from error
        yield _image_record(record, where)


def _json(path: Path, classes: list[str]) -> Rows:
    content = read_json(path)
    with fields_of(path):
        if isinstance(content, list):
            for number, record in enumerate(content, start=1):
                yield _image_record(record, f"{path}: image {number}")
        elif "features" in content:
            for number, feature in enumerate(content["features"], start=1):
                properties = feature["properties"]
                yield (
                    str(properties["image"] or ""),
                    [_row(properties, f"{path}: feature {number}")],
                )
        else:
            yield from _coco(content, path, classes)


def _coco(content: dict[str, Any], path: Path, classes: list[str]) -> Rows:
    names = {entry["id"]: parse_name(entry["name"], str(path)) for entry in content["categories"]}
    images = {image["id"]: str(image["file_name"]) for image in content["images"]}
    classes += names.values()
    yield from ((image, []) for image in images.values())
    for number, entry in enumerate(content["annotations"], start=1):
        where = f"{path}: annotation {number}"
        name, (x, y, w, h) = names[entry["category_id"]], coco.read_bbox(entry, where)
        outline = coco.read_outline(entry, where) or upright_corners(x, y, x + w, y + h)
        corners = list(outlined(name, outline, where).corners)
        yield (
            images[entry["image_id"]],
            [Row(name, parse_number(entry["score"], where), corners, where)],
        )


def _image_record(record: Any, where: str) -> tuple[str, list[Row]]:
    with fields_of(where):
        return str(record["image"] or ""), [_row(entry, where) for entry in record["detections"]]


def _row(entry: dict[str, Any], where: str) -> Row:
    points = entry["corners"] if "corners" in entry else to_corners([entry["box"]])
    corners = parse_numbers(np.reshape(points, 8).tolist(), where)
    return Row(
        parse_name(entry["class"], where), parse_number(entry["score"], where), corners, where
    )
