"""Detections, as the formats write them and read them back."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from kerasrdd.boxes import to_corners
from kerasrdd.formats.objects import as_quadrilaterals, parse_name, parse_number, parse_numbers
from kerasrdd.imagery.georeference import Georeference


class ImageResult(Protocol):
    """What the writers need of `Detections`, which itself saves through them."""

    boxes: np.ndarray
    scores: np.ndarray
    classes: Sequence[str]
    path: Path | None
    shape: tuple[int, int] | None
    georeference: Georeference | None
    source: Any

    @property
    def names(self) -> list[str]: ...

    @property
    def corners(self) -> np.ndarray: ...

    @property
    def footprints(self) -> np.ndarray: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: Any) -> Self: ...

    def to_dict(self) -> dict[str, Any]: ...

    def draw(self) -> np.ndarray: ...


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
        rows = self.by_image[image]
        numbers = {name: number for number, name in enumerate(self.classes)}
        return (
            as_quadrilaterals([row.corners for row in rows]),
            np.array([row.score for row in rows], float),
            np.array([numbers[row.name] for row in rows], int),
        )


# A reader yields images with some of their rows, and adds to `classes` those that the file lists.
Rows = Iterator[tuple[str, list[Row]]]


def row_of(entry: dict[str, Any], where: str) -> Row:
    """Reads one of the detections of `Detections.to_dict`."""
    points = entry["corners"] if "corners" in entry else to_corners([entry["box"]])
    corners = parse_numbers(np.reshape(points, 8).tolist(), where)
    return Row(
        parse_name(entry["class"], where), parse_number(entry["score"], where), corners, where
    )
