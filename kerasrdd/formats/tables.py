"""Detections as JSON and CSV."""

import csv
import io
import json
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import MAX_JSON_BYTES, numbered_lines, read_json, read_text
from kerasrdd.formats.base import ResultFormat
from kerasrdd.formats.common.columns import BOX_COLUMNS, CORNER_COLUMNS, table_columns
from kerasrdd.formats.objects import fields_of, parse_name, parse_numbers
from kerasrdd.formats.results import ResultImage, Row, Rows, image_of, row_of, whole_number
from kerasrdd.image_boxes import TRACK, ImageBoxes

CSV_COLUMNS = ["image", "class", "score", *BOX_COLUMNS, *CORNER_COLUMNS]
DIGITS, FINE_DIGITS = 4, 9
FINE_COLUMNS = ("longitude", "latitude", "map_x", "map_y")  # which may be in degrees
FORMULA_STARTS = ("=", "+", "-", "@")
# A file's name that is not valid UTF-8 is written as the bytes that it was.
TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}


def write_json(results: Iterable[ImageBoxes], path: Path) -> None:
    with path.open("w", **TEXT) as file:
        file.write("[")
        for index, found in enumerate(results):
            file.write((", " if index else "") + json.dumps(found.to_dict()))
        file.write("]\n")


def write_json_lines(results: Iterable[ImageBoxes], path: Path) -> None:
    with path.open("w", **TEXT) as file:
        file.writelines(json.dumps(found.to_dict()) + "\n" for found in results)


def write_csv(results: Iterable[ImageBoxes], path: Path) -> None:
    """Any result may add columns, so the rows wait in a second file until the header is known."""
    header = dict.fromkeys(CSV_COLUMNS)
    with tempfile.TemporaryFile("w+", dir=path.parent, **TEXT) as rows:
        for found in results:
            columns = table_columns(found)
            header |= dict.fromkeys(columns)
            cells = [_cells(n, columns[n]) if n in columns else [""] * len(found) for n in header]
            csv.writer(rows).writerows(zip(*cells, strict=True))
        rows.seek(0)
        with path.open("w", **TEXT) as file:
            writer = csv.writer(file)
            writer.writerow(map(_inert, header))
            writer.writerows(row + [""] * (len(header) - len(row)) for row in csv.reader(rows))


def _cells(name: str, column: np.ndarray) -> list[object]:
    if column.dtype.kind == "f":
        digits = FINE_DIGITS if name in FINE_COLUMNS else DIGITS
        return [f"{value:.{digits}f}" for value in column.tolist()]
    return [_inert(value) if isinstance(value, str) else value for value in column.tolist()]


def _inert(cell: str) -> str:
    """Keeps a spreadsheet from running a file or class name as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) else cell


def _from_cell(cell: str) -> str:
    """Undoes `_inert`."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(FORMULA_STARTS) else cell


def read_csv(path: Path, classes: list[str]) -> Rows:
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
            name = parse_name(_from_cell(cells["class"]), where)
            image = image_of(cells | {"image": _from_cell(cells["image"].strip())}, where)
            yield image, [Row(name, score, corners, where, whole_number(cells, TRACK, where))]
    except csv.Error as error:
        raise InputError(f"{path}: not valid CSV: {error}") from error


def read_json_lines(path: Path, classes: list[str]) -> Rows:
    for number, line in numbered_lines(path):
        where = f"{path}: line {number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{where}: not valid JSON: {error}") from error
        yield _image_record(record, where)


def read_json_list(path: Path, classes: list[str]) -> Rows:
    records = read_json(path)
    if not isinstance(records, list):
        raise InputError(f"{path}: expected a list of images' detections, COCO or GeoJSON")
    for number, record in enumerate(records, start=1):
        yield _image_record(record, f"{path}: image {number}")


def _image_record(record: Any, where: str) -> tuple[ResultImage, list[Row]]:
    with fields_of(where):
        return image_of(record, where), [row_of(entry, where) for entry in record["detections"]]


def _format(ending: str, write: Any, read: Any) -> ResultFormat:
    return ResultFormat(ending=ending, read=read, write_file=write, holds_frames=True)


JSON = _format(".json", write_json, read_json_list)
JSON_LINES = _format(".jsonl", write_json_lines, read_json_lines)
CSV = _format(".csv", write_csv, read_csv)
