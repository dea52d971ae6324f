"""Cuts an image that is too large for one pass into overlapping windows."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

LARGEST_WINDOW = 2048
SEAM_SLACK = 16  # pixels; two windows may place one object's centre a little differently


class Span(NamedTuple):
    """A window along one axis, and the range of object centres that it answers for."""

    pixels: slice
    lowest: float
    highest: float

    def owns(self, centres: np.ndarray) -> np.ndarray:
        return (centres >= self.lowest) & (centres <= self.highest)


def windows(height: int, width: int, overlap: int, multiple: int) -> Iterator[tuple[Span, Span]]:
    """Yields rows and columns. An object up to `overlap` long is whole in its owner's window."""
    return product(_spans(height, overlap, multiple), _spans(width, overlap, multiple))


def _spans(length: int, overlap: int, multiple: int) -> list[Span]:
    overlap += 2 * SEAM_SLACK
    count = max(1, math.ceil((length - overlap) / max(LARGEST_WINDOW - overlap, overlap)))
    step = multiple * math.ceil((length - overlap) / count / multiple)
    seams = [-math.inf, *(i * step + overlap / 2 for i in range(1, count)), math.inf]
    return [
        Span(slice(i * step, (i + 1) * step + overlap), low - SEAM_SLACK, high + SEAM_SLACK)
        for i, (low, high) in enumerate(pairwise(seams))
    ]
