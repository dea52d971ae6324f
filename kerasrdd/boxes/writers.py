"""Writes detections as a picture or a result file, chosen by the extension."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from kerasrdd.errors import InputError
from kerasrdd.files import write_atomically

if TYPE_CHECKING:
    from kerasrdd.boxes.detections import Detections

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")
CORNER_COLUMNS = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]
CSV_COLUMNS = ["image", "class", "score", "cx", "cy", "w", "h", "angle", *CORNER_COLUMNS]


def _json(results: Sequence["Detections"]) -> str:
    return json.dumps([found.to_dict() for found in results]) + "\n"


def _json_lines(results: Sequence["Detections"]) -> str:
    return "".join(json.dumps(found.to_dict()) + "\n" for found in results)


def _csv(results: Sequence["Detections"]) -> str:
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
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


RESULT_WRITERS: dict[str, Callable[[Sequence["Detections"]], str]] = {
    ".json": _json,
    ".jsonl": _json_lines,
    ".csv": _csv,
}


def check_output(path: Path, images: int) -> None:
    """Raises unless `path` names a kind of file that can hold the results of so many images."""
    suffixes = (*PICTURE_SUFFIXES, *RESULT_WRITERS)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: can't write this kind of file; use {', '.join(suffixes)}")
    if path.suffix.lower() in PICTURE_SUFFIXES and images != 1:
        raise InputError(f"{path}: one picture can't hold {images} images; name a folder")


def save_detections(results: Sequence["Detections"], path: Path) -> None:
    check_output(path, len(results))
    suffix = path.suffix.lower()
    if suffix in RESULT_WRITERS:
        write_atomically(path, RESULT_WRITERS[suffix](results))
    else:
        _, encoded = cv2.imencode(suffix, cv2.cvtColor(results[0].draw(), cv2.COLOR_RGB2BGR))
        write_atomically(path, encoded.tobytes())
