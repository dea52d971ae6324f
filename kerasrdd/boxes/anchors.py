"""Horizontal anchors. `codings` says what boxes a network's outputs at them stand for."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from kerasrdd.boxes.convert import Array, columns
from kerasrdd.errors import InputError


@dataclass(frozen=True)
class Anchors(ABC):
    """Upright anchors at every cell centre of a pyramid.

    They are numbered by level from fine to coarse, then by cell in row order, then by shape.

    Attributes:
        strides: Each level's cell size in pixels.
        shapes: The width and height, in strides, of each anchor of a cell.
    """

    strides: tuple[int, ...]
    shapes: tuple[tuple[float, float], ...]
    upright: ClassVar[bool] = False  # whether every decoded box has the angle zero

    @property
    def size_multiple(self) -> int:
        """What an image's sides must be multiples of."""
        return self.strides[-1]

    def levels(self, height: Any, width: Any) -> list[tuple[int, Any, Any, Any]]:
        """Returns each level's stride, rows, columns and first anchor number for an image."""
        levels, first = [], 0
        for stride in self.strides:
            rows, cols = height // stride, width // stride
            levels.append((stride, rows, cols, first))
            first = first + rows * cols * len(self.shapes)
        return levels

    def locate(self, numbers: Array, height: Any, width: Any, xp: Any = np) -> Array:
        """Returns (..., 5) cx, cy, w, h and stride of the anchors with these numbers (...)."""
        as_float = (lambda a: a.astype(float)) if xp is np else (lambda a: xp.cast(a, "float32"))
        strides, _, cols, firsts = zip(*self.levels(height, width), strict=True)
        level = sum((xp.where(numbers >= first, 1, 0) for first in firsts[1:]), numbers * 0)
        stride, row_length, first = (
            xp.take(xp.stack([xp.array(value) for value in values]), level)
            for values in (strides, cols, firsts)
        )
        cell, shape = (numbers - first) // len(self.shapes), (numbers - first) % len(self.shapes)
        w, h = columns(xp.take(as_float(xp.array(self.shapes)), shape, axis=0))
        x, y = as_float(cell % row_length) + 0.5, as_float(cell // row_length) + 0.5
        return xp.stack([x, y, w, h, xp.ones_like(w)], axis=-1) * as_float(stride)[..., None]

    @abstractmethod
    def decode(self, offsets: Array, located: Array, xp: Any = np) -> Array:
        """Returns the boxes (..., 5) that `offsets` (..., 5) at `located` anchors stand for."""

    def score(self, logits: Array, offsets: Array, xp: Any = np) -> Array:
        """Returns the confidence of boxes with these class logits (...) and offsets (..., 5)."""
        return sigmoid(logits, xp)

    def least_probability(self, score: float) -> float:
        """Returns the class probability below which no box can reach `score`."""
        return score


def sigmoid(logits: Array, xp: Any = np) -> Array:
    return np.exp(-np.logaddexp(0, -logits)) if xp is np else xp.sigmoid(logits)


def pyramid_strides(levels: int) -> tuple[int, ...]:
    if not 3 <= levels <= 6:
        raise InputError(f"a pyramid has from 3 to 6 levels, not {levels}")
    return tuple(8 * 2**level for level in range(levels))


def anchor_shapes(side: float, aspects: tuple[float, ...]) -> tuple[tuple[float, float], ...]:
    """Returns shapes of one area: for each aspect a wide then a tall one, or a single square."""
    shapes = []
    for aspect in aspects:
        long, short = side * math.sqrt(aspect), side / math.sqrt(aspect)
        shapes += [(long, short)] if aspect == 1 else [(long, short), (short, long)]
    return tuple(shapes)
