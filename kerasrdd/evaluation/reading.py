"""Reads back the result files that `kerasrdd detect` writes."""

from pathlib import Path

import numpy as np

from kerasrdd.boxes import from_corners
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.formats.results import ResultFile, ResultImage, Row
from kerasrdd.formats.survey import format_of_file
from kerasrdd.formats.table import FORMATS, result_formats
from kerasrdd.image_boxes import TRACK


def read_detections(path: PathLike) -> list[Detections]:
    """Returns each image's detections from a JSON, CSV, GeoJSON or COCO file, or a DOTA folder.

    The other label formats are for labelling tools: `open_dataset` reads them.

    Example:
        >>> first, *others = kerasrdd.read_detections("found.json")
    """
    file = read_result_file(Path(path).expanduser())
    results = []
    is_tracked = any(row.track is not None for rows in file.by_image.values() for row in rows)
    for image, rows in file.by_image.items():
        corners, scores, labels = file.arrays(image)
        source = Path(image.name) if image.name else None
        found = Detections(from_corners(corners), scores, labels, file.classes, source)
        found.scales, found.frame, found.time = image.scales, image.frame, image.time
        if is_tracked and all(row.track is not None for row in rows):
            found.extra[TRACK] = np.array([row.track for row in rows], np.int64)
        results.append(found)
    return results


def read_result_file(path: Path) -> ResultFile:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    name = _format_of(path)
    read = result_formats()[name].read
    if read is None:
        raise InputError(f"{path}: {name} files are read as labels, by open_dataset")
    classes: list[str] = []
    by_image: dict[ResultImage, list[Row]] = {}
    for image, rows in read(path, classes):
        by_image.setdefault(image, []).extend(rows)
    used = (row.name for rows in by_image.values() for row in rows)
    return ResultFile(list(dict.fromkeys([*classes, *used])), by_image)


def _format_of(path: Path) -> str:
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix == ".json":  # which several formats share
        format = format_of_file(path, [f for f in FORMATS.values() if f.results and not f.read])
        return format.name if format else "json"
    names = (name for name, format in result_formats().items() if format.ending == suffix)
    return next(names, "dota") if suffix else "dota"
