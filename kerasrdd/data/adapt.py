"""Chooses an image scale, a tile size and a pixel range from a dataset."""

import math
from dataclasses import replace

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.pixels import measure_stretch
from kerasrdd.errors import InputError
from kerasrdd.record import Bands, Record

# An object's size is the square root of its area, in pixels after scaling.
TYPICAL_SIZE = 40  # larger objects cost time and teach no more
SMALL_SIZE = 14  # a smaller one spans too few cells of the finest level
LARGEST_SCALE = 2.0
SMALLEST_TILE, LARGEST_TILE = 224, 640
# Upright objects that span this share of their image are taken to be in photographs.
PHOTOGRAPH_SHARE, SMALLEST_PHOTOGRAPH = 0.06, 320
IMAGES_MEASURED, VALUES_PER_IMAGE = 32, 100_003


def adapted(
    record: Record,
    dataset: Dataset,
    anchors: Anchors,
    scale: float | None = None,
    long_side: int | None = None,
    bands: Bands = None,
) -> Record:
    """Returns `record` with the scale, tile size and stretch that suit `dataset`.

    `scale` or `long_side` fixes the first of these.
    """
    dataset = dataset.suited_to(anchors)
    record = replace(
        record, bands=bands or record.bands, stretch=None, halvings=0, finds_scale=False
    )
    shapes, values = [], []
    for sample in dataset.samples[:: math.ceil(len(dataset) / IMAGES_MEASURED)]:
        scene = sample.scene(record)
        deep = scene.deep_values()
        values.append(np.random.default_rng(0).choice(deep, VALUES_PER_IMAGE * bool(len(deep))))
        shapes.append(scene.shape)

    metres, factors = (None, [1.0] * len(dataset)) if long_side else _ground_resolution(dataset)
    sides = np.concatenate([s.boxes[:, 2:4] * f for s, f in zip(dataset, factors, strict=True)])
    sides = sides[sides.min(axis=1) > 0]
    if not len(sides):
        raise InputError("the dataset has no objects to learn from")
    if scale is None:
        small, typical = np.percentile(np.sqrt(sides.prod(axis=1)), [10, 50])
        best = min(max(min(1.0, TYPICAL_SIZE / typical), SMALL_SIZE / small), LARGEST_SCALE)
        scale, usual = float(f"{best:.2g}"), float(np.median(np.max(shapes, axis=1)))
        photographs = anchors.upright and not metres and typical > PHOTOGRAPH_SHARE * usual
        if photographs and not long_side:
            long_side = _round_up(max(scale * usual, min(SMALLEST_PHOTOGRAPH, usual)), 32)
        scale = long_side / usual if long_side else scale
    long_object = np.percentile(sides.max(axis=1), 95) * scale
    tile = min(max(1.1 * long_object, SMALLEST_TILE), LARGEST_TILE)
    return replace(
        record,
        scale=scale,
        long_side=long_side,
        tile_size=_round_up(tile, anchors.size_multiple),
        metres_per_pixel=metres,
        stretch=measure_stretch(np.concatenate(values)),
    )


def _ground_resolution(dataset: Dataset) -> tuple[float | None, list[float]]:
    """Returns the usual metres per pixel, if every image has one, and each image's share of it."""
    resolutions = []
    for sample in dataset:
        if (metres := sample.scene().metres_per_pixel) is None:
            return None, [1.0] * len(dataset)
        resolutions.append(metres)
    usual = float(f"{np.median(resolutions):.4g}")
    return usual, [metres / usual for metres in resolutions]


def _round_up(length: float, multiple: int) -> int:
    return multiple * math.ceil(length / multiple)
