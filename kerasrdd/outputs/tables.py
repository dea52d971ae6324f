"""Detections as JSON and CSV, in pixels."""

import csv
import io
import json
from collections.abc import Sequence

from kerasrdd.detections import Detections

CORNER_COLUMNS = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]
BOX_COLUMNS = ["cx", "cy", "w", "h", "angle"]
CSV_COLUMNS = ["image", "class", "score", *BOX_COLUMNS, *CORNER_COLUMNS]
FORMULA_STARTS = ("=", "+", "-", "@")


def json_list(results: Sequence[Detections]) -> str:
    return json.dumps([found.to_dict() for found in results]) + "\n"


def json_lines(results: Sequence[Detections]) -> str:
    return "".join(json.dumps(found.to_dict()) + "\n" for found in results)


def csv_rows(results: Sequence[Detections]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(CSV_COLUMNS)
    for found in results:
        image = _inert(str(found.path or ""))
        rows = zip(found.names, found.scores, found.boxes, found.corners, strict=True)
        for name, score, box, corners in rows:
            numbers = (f"{value:.4f}" for value in (score, *box, *corners.ravel()))
            writer.writerow([image, _inert(name), *numbers])
    return text.getvalue()


def _inert(cell: str) -> str:
    """Keeps a spreadsheet from running a file or class name as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) else cell


def from_cell(cell: str) -> str:
    """Undoes `_inert`."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(FORMULA_STARTS) else cell
