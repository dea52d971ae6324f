"""Chooses an image scale and a tile size from the sizes of a dataset's objects."""

import math
from dataclasses import replace

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.data.dataset import Dataset
from kerasrdd.errors import InputError
from kerasrdd.record import Record

# An object's size is the square root of its area, in pixels after scaling.
TYPICAL_SIZE = 40  # larger objects cost time and teach no more
SMALL_SIZE = 14  # a smaller one spans too few cells of the finest level
LARGEST_SCALE = 2.0
SMALLEST_TILE, LARGEST_TILE = 224, 640
# Upright objects that span this share of their image are taken to be in photographs.
PHOTOGRAPH_SHARE, SMALLEST_PHOTOGRAPH = 0.06, 320
IMAGES_MEASURED = 32


def adapted(
    record: Record,
    dataset: Dataset,
    anchors: Anchors,
    scale: float | None = None,
    long_side: int | None = None,
) -> Record:
    """Returns `record` with the scale and tile size that suit `dataset`.

    `scale` or `long_side` fixes the first of these.
    """
    sides = np.concatenate([sample.boxes[:, 2:4] for sample in dataset])
    sides = sides[sides.min(axis=1) > 0]
    if not len(sides):
        raise InputError("the dataset has no objects to learn from")
    if scale is None:
        small, typical = np.percentile(np.sqrt(sides.prod(axis=1)), [10, 50])
        best = min(max(min(1.0, TYPICAL_SIZE / typical), SMALL_SIZE / small), LARGEST_SCALE)
        scale = float(f"{best:.2g}")
        if long_side or anchors.upright:
            measured = dataset.samples[:: math.ceil(len(dataset) / IMAGES_MEASURED)]
            usual = float(np.median([max(sample.read().shape[:2]) for sample in measured]))
            if not long_side and typical > PHOTOGRAPH_SHARE * usual:
                long_side = _round_up(max(scale * usual, min(SMALLEST_PHOTOGRAPH, usual)), 32)
            scale = long_side / usual if long_side else scale
    long_object = np.percentile(sides.max(axis=1), 95) * scale
    tile = _round_up(
        min(max(1.1 * long_object, SMALLEST_TILE), LARGEST_TILE), anchors.size_multiple
    )
    return replace(record, scale=scale, long_side=long_side, tile_size=tile)


def _round_up(length: float, multiple: int) -> int:
    return multiple * math.ceil(length / multiple)
