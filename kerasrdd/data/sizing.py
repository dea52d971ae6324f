"""Chooses the scales and the tile that let every class be learned."""

import math
from typing import NamedTuple

import numpy as np

from kerasrdd.record import LARGEST_SCALE, MOST_HALVINGS

# An object's size is the root of its area, in pixels after scaling.
TYPICAL_SIZE = 40  # larger objects cost time and teach no more
SMALL_SIZE = 14  # a smaller one spans too few cells of the finest level
LEAST_CLASS_SIZE = 12  # of any class's median
SMALLEST_TILE, LARGEST_TILE = 224, 640
# Rather than have larger tiles than the first, images are halved until objects fit the second.
LARGEST_LONE_TILE, HALVED_TILE = 384, 256
MARGIN = 1.1
NEARLY_FULL_SIZE = 0.05


class ObjectSizes(NamedTuple):
    """A dataset's objects. Each class counts the same, however few its objects."""

    sides: np.ndarray  # (N, 2)
    labels: np.ndarray

    def size(self, percentile: float) -> float:
        return self._percentile(np.sqrt(self.sides.prod(axis=1)), percentile)

    def best_scale(self) -> float:
        sizes = np.sqrt(self.sides.prod(axis=1))
        smallest_class = min(np.median(sizes[rows]) for rows in self._classes())
        wanted = min(1.0, TYPICAL_SIZE / self.size(50))
        least = max(SMALL_SIZE / self.size(10), LEAST_CLASS_SIZE / smallest_class)
        scale = min(max(wanted, least), LARGEST_SCALE)
        return 1.0 if abs(scale - 1) < NEARLY_FULL_SIZE else float(f"{scale:.2g}")

    def tile_and_halvings(self, scale: float, may_halve: bool) -> tuple[float, int]:
        lengths = self.sides.max(axis=1)
        longest_class = max(np.percentile(lengths[rows], 75) for rows in self._classes())
        needed = MARGIN * scale * max(self._percentile(lengths, 95), longest_class)
        if needed <= LARGEST_LONE_TILE or not may_halve:
            return min(max(needed, SMALLEST_TILE), LARGEST_TILE), 0
        return HALVED_TILE, min(math.ceil(math.log2(needed / HALVED_TILE)), MOST_HALVINGS)

    def _percentile(self, values: np.ndarray, percentile: float) -> float:
        weights = 1 / np.bincount(self.labels)[self.labels]
        return float(np.percentile(values, percentile, weights=weights, method="inverted_cdf"))

    def _classes(self) -> list[np.ndarray]:
        order = np.argsort(self.labels, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)
