"""Cuts an image that is too large for one pass into overlapping windows of one size."""

import math
from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from kerasrdd.boxes.anchors import Anchors

LARGEST_WINDOW = 2048  # pixels, after scaling
MOST_SCORES = 2**23  # from one window, which a runtime holds several copies of


class Span(NamedTuple):
    """A window along one axis, and the range of object centres that it answers for."""

    pixels: slice
    lowest: float = -math.inf
    highest: float = math.inf


class Window(NamedTuple):
    rows: Span
    cols: Span

    @property
    def origin(self) -> np.ndarray:
        return np.array([self.cols.pixels.start, self.rows.pixels.start], float)

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = self.rows.pixels, self.cols.pixels
        return rows.stop - rows.start, cols.stop - cols.start

    def owns(self, centres: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """Returns which of (N, 2) points it answers for. Without `slack`, one window does."""
        low, high = (self.cols.lowest, self.rows.lowest), (self.cols.highest, self.rows.highest)
        return ((centres + slack >= low) & (centres - slack < high)).all(axis=1)

    def reaches(self, boxes: np.ndarray) -> np.ndarray:
        """Returns which boxes (N, 5) may show in it."""
        half = np.array(self.shape[::-1]) / 2
        radii = np.hypot(boxes[:, 2:3], boxes[:, 3:4]) / 2
        return (np.abs(boxes[:, :2] - self.origin - half) < half + radii).all(axis=1)


def whole(shape: Sequence[int]) -> Window:
    return Window(Span(slice(0, shape[0])), Span(slice(0, shape[1])))


def largest_side(anchors: Anchors, class_count: int, tile_size: int) -> int:
    """Returns the side of the largest window that a model searches: smaller for many classes."""
    cells_per_pixel = sum(stride**-2 for stride in anchors.strides)
    scores_per_pixel = cells_per_pixel * len(anchors.shapes) * class_count
    side = math.floor(math.sqrt(MOST_SCORES / scores_per_pixel))
    # Windows of under two tiles would be mostly overlap.
    return min(max(side, 2 * tile_size), LARGEST_WINDOW)


def windows(
    shape: Sequence[int],
    scale: float,
    overlap: float,
    multiple: int = 1,
    largest: int | None = None,
) -> list[Window]:
    """Returns windows in row order, in the image's own pixels.

    After scaling, they overlap by `overlap` at least, and their sides are multiples of `multiple`.
    """
    largest = largest or LARGEST_WINDOW
    rows, cols = (_spans(length, scale, overlap, multiple, largest) for length in shape[:2])
    return [Window(*pair) for pair in product(rows, cols)]


def window_around(centre: np.ndarray, side: float, shape: Sequence[int]) -> Window:
    """Returns the square about a point (x, y), moved or cut to lie within the image."""
    spans = []
    for middle, length in zip(centre[::-1], shape, strict=True):
        size = min(math.floor(side), length)
        start = min(max(round(middle - size / 2), 0), length - size)
        spans.append(Span(slice(start, start + size)))
    return Window(*spans)


def _spans(length: int, scale: float, overlap: float, multiple: int, largest: int) -> list[Span]:
    scaled = length * scale
    count = math.ceil((scaled - overlap) / max(largest - overlap, overlap))
    if count <= 1:
        return [Span(slice(0, length))]
    side = multiple * math.ceil(((scaled - overlap) / count + overlap) / multiple)
    size = min(max(math.floor(side / scale), 1), length)
    starts = np.linspace(0, length - size, count).round().astype(int).tolist()
    seams = [-math.inf, *((a + size + b) / 2 for a, b in pairwise(starts)), math.inf]
    return [
        Span(slice(start, start + size), *limits)
        for start, limits in zip(starts, pairwise(seams), strict=True)
    ]
