"""Detections, as the formats read them back."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.boxes import to_corners
from kerasrdd.formats.objects import as_quadrilaterals, parse_name, parse_number, parse_numbers
from kerasrdd.image_boxes import TRACK


class ResultImage(NamedTuple):
    """An image or a video's frame, as a file of results names it."""

    name: str
    scales: tuple[float, ...] = ()
    frame: int | None = None
    time: float | None = None


class Row(NamedTuple):
    name: str
    score: float
    corners: list[float]
    where: str
    track: int | None = None


class ResultFile(NamedTuple):
    classes: list[str]
    by_image: dict[ResultImage, list[Row]]

    def arrays(self, image: ResultImage) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns an image's corners (N, 4, 2), scores and labels."""
        rows = self.by_image[image]
        numbers = {name: number for number, name in enumerate(self.classes)}
        return (
            as_quadrilaterals([row.corners for row in rows]),
            np.array([row.score for row in rows], float),
            np.array([numbers[row.name] for row in rows], int),
        )


# A reader yields images with some of their rows, and adds to `classes` those that the file lists.
Rows = Iterator[tuple[ResultImage, list[Row]]]


def row_of(entry: dict[str, Any], where: str) -> Row:
    """Reads one of the detections of `Detections.to_dict`."""
    points = entry["corners"] if "corners" in entry else to_corners([entry["box"]])
    corners = parse_numbers(np.reshape(points, 8).tolist(), where)
    name, score = parse_name(entry["class"], where), parse_number(entry["score"], where)
    return Row(name, score, corners, where, whole_number(entry, TRACK, where))


def image_of(record: Mapping[str, Any], where: str) -> ResultImage:
    """Reads what `Detections.to_dict` says of the image."""
    scales = tuple(parse_numbers(record.get("scales") or (), where))
    time = None if record.get("time") in (None, "") else parse_number(record["time"], where)
    return ResultImage(
        str(record["image"] or ""), scales, whole_number(record, "frame", where), time
    )


def whole_number(record: Mapping[str, Any], key: str, where: str) -> int | None:
    return None if record.get(key) in (None, "") else round(parse_number(record[key], where))
