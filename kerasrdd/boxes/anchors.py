"""Horizontal anchors, and the boxes that a network's offsets from them stand for."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerasrdd.boxes.convert import Array, columns

MAX_LOG_SIZE = 6.0
RADIANS_PER_OFFSET = 0.5


@dataclass(frozen=True)
class Anchors:
    """Upright anchors at every cell centre of a pyramid.

    They are numbered by level from fine to coarse, then by cell in row order, then by shape.

    Attributes:
        strides: Each level's cell size in pixels.
        shapes: The width and height, in strides, of each anchor of a cell.
    """

    strides: tuple[int, ...]
    shapes: tuple[tuple[float, float], ...]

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

    def decode(self, offsets: Array, located: Array, xp: Any = np) -> Array:
        """Returns the boxes (..., 5) that `offsets` (..., 5) from `located` anchors stand for.

        The angle is left unbounded: a box can cross 45 degrees without its sides swapping.
        """
        dx, dy, log_w, log_h, turn = columns(offsets)
        cx, cy, w, h, stride = columns(located)
        w = w * xp.exp(xp.clip(log_w, -MAX_LOG_SIZE, MAX_LOG_SIZE))
        h = h * xp.exp(xp.clip(log_h, -MAX_LOG_SIZE, MAX_LOG_SIZE))
        return xp.stack([cx + dx * stride, cy + dy * stride, w, h, turn * RADIANS_PER_OFFSET], -1)


def anchor_shapes(side: float, aspects: tuple[float, ...]) -> tuple[tuple[float, float], ...]:
    """Returns shapes of one area: for each aspect a wide then a tall one, or a single square."""
    shapes = []
    for aspect in aspects:
        long, short = side * math.sqrt(aspect), side / math.sqrt(aspect)
        shapes += [(long, short)] if aspect == 1 else [(long, short), (short, long)]
    return tuple(shapes)
