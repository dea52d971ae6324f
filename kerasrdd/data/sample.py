"""One labelled image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kerasrdd.boxes import from_corners
from kerasrdd.data.images import read_image
from kerasrdd.errors import InputError

MAX_COORDINATE = 1e9


class LabelledObject(NamedTuple):
    """An object as a label file gives it."""

    name: str
    corners: Sequence[float]  # x1, y1, ... x4, y4
    difficult: bool


@dataclass(eq=False)
class Sample:
    """An image's objects.

    Attributes:
        name: The label file's stem, by which split lists and result files know the image.
        path: The image, or None where a dataset has labels alone.
        corners: (N, 4, 2) quadrilaterals as labelled, which evaluation scores against.
        labels: (N,) indices into the dataset's classes.
        difficult: (N,) objects that training and evaluation neither reward nor punish.
    """

    name: str
    path: Path | None
    corners: np.ndarray
    labels: np.ndarray
    difficult: np.ndarray

    @cached_property
    def boxes(self) -> np.ndarray:
        """(N, 5) the smallest box around each quadrilateral."""
        return from_corners(self.corners)

    def image_path(self) -> Path:
        if self.path is None:
            raise InputError(f"the dataset has labels for {self.name}, but no image of that name")
        return self.path

    def read(self) -> np.ndarray:
        return read_image(self.image_path())


def parse_number(text: str | None, where: str) -> float:
    """Returns a label file's number, or raises an error that starts with `where`."""
    try:
        number = float(text or "")
    except ValueError:
        number = math.nan
    if not abs(number) <= MAX_COORDINATE:
        raise InputError(f"{where}: expected a number, found {(text or '').strip()[:40]!r}")
    return number


def upright_corners(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right, top, right, bottom, left, bottom]


def as_quadrilaterals(corners: Sequence[Sequence[float]]) -> np.ndarray:
    """Returns rows of eight numbers as (N, 4, 2), with crossed (bow-tie) orders undone."""
    points = np.array(corners, np.float64).reshape(-1, 4, 2)
    for reorder in ([0, 1, 3, 2], [0, 3, 1, 2]):  # in turn, these reach the two other orders
        edges = points[:, [1, 2, 3, 0]] - points
        following = edges[:, [1, 2, 3, 0]]
        turns = edges[..., 0] * following[..., 1] - edges[..., 1] * following[..., 0]
        crossed = ((turns > 0).sum(axis=1) == 2) & ((turns < 0).sum(axis=1) == 2)
        if not crossed.any():
            break
        points[crossed] = points[crossed][:, reorder]
    return points
