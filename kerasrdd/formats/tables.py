"""Detections as JSON and CSV, in pixels."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.files import MAX_JSON_BYTES, numbered_lines, read_json, read_text
from kerasrdd.formats.base import Draft, ResultFormat
from kerasrdd.formats.objects import fields_of, parse_name, parse_numbers
from kerasrdd.formats.results import Row, Rows, row_of

CORNER_COLUMNS = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]
BOX_COLUMNS = ["cx", "cy", "w", "h", "angle"]
CSV_COLUMNS = ["image", "class", "score", *BOX_COLUMNS, *CORNER_COLUMNS]
FORMULA_STARTS = ("=", "+", "-", "@")


def write_json(draft: Draft) -> dict[str, str]:
    return {"": json.dumps([found.to_dict() for found in draft.detections or ()]) + "\n"}


def write_json_lines(draft: Draft) -> dict[str, str]:
    return {"": "".join(json.dumps(found.to_dict()) + "\n" for found in draft.detections or ())}


def write_csv(draft: Draft) -> dict[str, str]:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(CSV_COLUMNS)
    for found in draft.detections or ():
        image = _inert(str(found.path or ""))
        rows = zip(found.names, found.scores, found.boxes, found.corners, strict=True)
        for name, score, box, corners in rows:
            numbers = (f"{value:.4f}" for value in (score, *box, *corners.ravel()))
            writer.writerow([image, _inert(name), *numbers])
    return {"": text.getvalue()}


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
            yield _from_cell(cells["image"].strip()), [Row(name, score, corners, where)]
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


def _image_record(record: Any, where: str) -> tuple[str, list[Row]]:
    with fields_of(where):
        return str(record["image"] or ""), [row_of(entry, where) for entry in record["detections"]]


JSON = ResultFormat(write_json, ".json", read=read_json_list)
JSON_LINES = ResultFormat(write_json_lines, ".jsonl", read=read_json_lines)
CSV = ResultFormat(write_csv, ".csv", read=read_csv)
