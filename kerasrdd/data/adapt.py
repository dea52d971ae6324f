"""Chooses an image scale, a tile size, bands and their ranges from a dataset."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.sample import Sample
from kerasrdd.data.sizing import ObjectSizes
from kerasrdd.errors import InputError
from kerasrdd.imagery.pixels import measure_stretch
from kerasrdd.record import Bands, Record, Stretch

# Photographs whose objects span this share of them are resized to a long side.
PHOTOGRAPH_SHARE, SMALLEST_PHOTOGRAPH = 0.06, 320
IMAGES_MEASURED, VALUES_PER_IMAGE = 32, 100_003
ALL_BANDS = "all"


def adapted(
    record: Record,
    dataset: Dataset,
    anchors: Anchors,
    scale: float | None = None,
    long_side: int | None = None,
    bands: Bands | str = None,
    seen_from_above: Callable[[Dataset, Record], bool] = lambda *_: True,
) -> Record:
    """Returns `record` with the scale, tile size and stretch that suit `dataset`.

    `scale` or `long_side` fixes the first of these. Overhead images keep one scale, since they
    come in any size at one resolution, where photographs come at any resolution.
    """
    dataset = dataset.squared().suited_to(anchors)
    measured = dataset.samples[:: math.ceil(len(dataset) / IMAGES_MEASURED)]
    if isinstance(bands, str):
        bands = _every_band(measured, bands)
    record = record.with_bands(record.bands if bands is None or not len(bands) else bands)
    shapes = [sample.scene(record).shape for sample in measured]
    stretch = _measured_stretch(measured, record)

    metres, factors = (None, [1.0] * len(dataset)) if long_side else _ground_resolution(dataset)
    objects = _object_sizes(dataset, factors)
    if scale is None:
        scale, usual = objects.best_scale(), float(np.median(np.max(shapes, axis=1)))
        close = anchors.upright and not metres and objects.size(50) > PHOTOGRAPH_SHARE * usual
        if close and not long_side and not seen_from_above(dataset, record):
            long_side = _round_up(max(scale * usual, min(SMALLEST_PHOTOGRAPH, usual)), 32)
        scale = long_side / usual if long_side else scale
    tile, halvings = objects.tile_and_halvings(scale, may_halve=not long_side)
    return replace(
        record,
        scale=scale,
        long_side=long_side,
        tile_size=_round_up(tile, anchors.size_multiple),
        halvings=halvings,
        finds_scale=False,
        metres_per_pixel=metres,
        stretch=stretch,
    )


def _every_band(samples: list[Sample], word: str) -> list[int]:
    if word != ALL_BANDS:
        raise InputError(f"bands must be numbers, such as (1, 2, 3, 4), or 'all'; not {word!r}")
    first, *others = samples
    bands = first.scene().data_bands()
    for other in others:
        if (own := other.scene().data_bands()) != bands:
            raise InputError(
                f"{first.name} has the bands {bands}, but {other.name} has {own}; "
                "name those to take with bands= or --bands"
            )
    return bands


def _measured_stretch(samples: list[Sample], record: Record) -> Stretch:
    """Each 16-bit or float image counts the same, whatever its size."""
    by_image = []
    for sample in samples:
        if groups := sample.scene(record).deep_values():
            by_image.append([_drawn_from(values) for values in groups])
    ranges = [measure_stretch(np.concatenate(group)) for group in zip(*by_image, strict=True)]
    if not any(ranges):
        return None
    # A band that holds no data is black at any stretch.
    return ranges[0] if len(ranges) == 1 else tuple(own or (0.0, 1.0) for own in ranges)


def _drawn_from(values: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(values, VALUES_PER_IMAGE if len(values) else 0)


def _object_sizes(dataset: Dataset, factors: list[float]) -> ObjectSizes:
    pairs = zip(dataset, factors, strict=True)
    sides = np.concatenate([sample.boxes[:, 2:4] * factor for sample, factor in pairs])
    labels = np.concatenate([sample.labels for sample in dataset])
    learned = (sides.min(axis=1) > 0) & ~np.concatenate([sample.difficult for sample in dataset])
    if not learned.any():
        raise InputError("the dataset has no objects to learn from")
    return ObjectSizes(sides[learned], labels[learned])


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
