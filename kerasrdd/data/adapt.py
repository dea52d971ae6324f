"""Chooses an image scale and a tile size from the sizes of a dataset's objects."""

import math
from dataclasses import replace

import numpy as np

from kerasrdd.data.dataset import Dataset
from kerasrdd.errors import InputError
from kerasrdd.record import Record

# An object's size is the square root of its area, in pixels after scaling.
TYPICAL_SIZE = 40  # larger objects cost time and teach no more
SMALL_SIZE = 14  # a smaller one spans too few cells of the finest level
LARGEST_SCALE = 2.0
SMALLEST_TILE, LARGEST_TILE = 224, 640


def adapted(record: Record, dataset: Dataset, multiple: int, scale: float | None = None) -> Record:
    """Returns `record` with the scale and the tile size, a `multiple`, that suit `dataset`."""
    sides = np.concatenate([sample.boxes[:, 2:4] for sample in dataset])
    sides = sides[sides.min(axis=1) > 0]
    if not len(sides):
        raise InputError("the dataset has no objects to learn from")
    small, typical = np.percentile(np.sqrt(sides.prod(axis=1)), [10, 50])
    if scale is None:
        best = min(max(min(1.0, TYPICAL_SIZE / typical), SMALL_SIZE / small), LARGEST_SCALE)
        scale = float(f"{best:.2g}")
    long_object = np.percentile(sides.max(axis=1), 95) * scale
    tile = min(max(1.1 * long_object, SMALLEST_TILE), LARGEST_TILE)
    return replace(record, scale=scale, tile_size=multiple * math.ceil(tile / multiple))
