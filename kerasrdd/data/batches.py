"""NumPy batches of `(images, targets)`, with targets padded by the label -1.

A batch depends on its number alone, so threads can make batches in any order.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from kerasrdd.data.images import pad_to, scaled_shape
from kerasrdd.data.sample import Sample
from kerasrdd.data.tiles import TileSampler
from kerasrdd.data.windows import Window, windows
from kerasrdd.record import Record

Batch = tuple[np.ndarray, dict[str, np.ndarray]]
Part = tuple[Sample, Window, float]  # and its scale

# Per target: its type, the shape of one object's entry, and its padding.
TARGETS = {
    "boxes": ("float32", (5,), 0),
    "labels": ("int32", (), -1),
    "corners": ("float32", (4, 2), 0),
    "difficult": ("bool", (), False),
}
OBJECTS_PER_TILE = 10  # an epoch of crowded scenes has a tile for every so many objects
BATCH_PIXELS = 8 * 1024**2
LEAST_SLOTS = 8


class Batches(Protocol):
    keys: tuple[str, ...]
    image_shape: tuple[int | None, ...]
    length: int  # the batches in a pass

    def batch(self, number: int) -> Batch:
        """Returns a batch by its number, which counts on through every pass."""


class TrainingBatches:
    """Random tiles. Each pass is an epoch of new ones, about one for each image."""

    keys: tuple[str, ...] = ("boxes", "labels")

    def __init__(self, sampler: TileSampler, length: int, batch_size: int, seed: int) -> None:
        self.sampler, self.length, self.batch_size, self.seed = sampler, length, batch_size, seed
        self.image_shape: tuple[int | None, ...] = (batch_size, sampler.size, sampler.size, 3)
        # One shape for the whole run, since XLA compiles for each. It grows rather than cut labels.
        self.slots = _slots(sampler.usual_most_objects())

    def batch(self, number: int) -> Batch:
        random, first = np.random.default_rng([self.seed, number]), number * self.batch_size
        tiles = [self.sampler.tile(first + row, random) for row in range(self.batch_size)]
        self.slots = slots = _slots(self.slots, *(len(labels) for *_, labels in tiles))
        return _collate(tiles, self.keys, slots)


class WholeImageBatches:
    """Every image once, as `detect` would see it; a large one in windows.

    A batch holds images of one size: padding them to another's would change their scores.
    """

    keys: tuple[str, ...] = ("boxes", "labels", "corners", "difficult")
    image_shape: tuple[int | None, ...] = (None, None, None, 3)

    def __init__(
        self, samples: list[Sample], record: Record, multiple: int, batch_size: int
    ) -> None:
        by_shape: dict[tuple[int, int], list[Part]] = defaultdict(list)
        for sample in samples:
            scene = sample.scene(record)
            scale = scene.scale_for(record)
            for window in windows(scene.shape, scale, record.tile_size, multiple):
                shape = scaled_shape(window.shape, scale, multiple)
                by_shape[shape].append((sample, window, scale))
        self.record, self.plan = record, []
        for shape, parts in by_shape.items():
            size = min(batch_size, math.ceil(BATCH_PIXELS / math.prod(shape)))
            self.plan += [(shape, parts[at : at + size]) for at in range(0, len(parts), size)]
        self.length = len(self.plan)

    def batch(self, number: int) -> Batch:
        shape, parts = self.plan[number % self.length]
        rows = []
        for sample, window, scale in parts:
            image = pad_to(sample.scene(self.record).read(window, scale), shape)
            owned = window.owns(sample.boxes[:, :2])
            near = owned | window.reaches(sample.boxes)
            boxes = (sample.boxes[near] - [*window.origin, 0, 0, 0]) * [*[scale] * 4, 1]
            corners = (sample.corners[near] - window.origin) * scale
            # An object that another window answers for is neither wanted nor false here.
            rows.append(
                (image, boxes, sample.labels[near], corners, (sample.difficult | ~owned)[near])
            )
        return _collate(rows, self.keys, _slots(*(len(row[1]) for row in rows)))


def epoch_length(samples: Sequence[Sample], batch_size: int) -> int:
    """Returns how many batches of training tiles make an epoch."""
    objects = sum(len(sample.labels) for sample in samples)
    return math.ceil(max(len(samples), objects / OBJECTS_PER_TILE) / batch_size)


def _slots(*counts: int) -> int:
    return int(2 ** math.ceil(math.log2(max(LEAST_SLOTS, *counts))))


def _collate(rows: Sequence[tuple[np.ndarray, ...]], keys: Sequence[str], slots: int) -> Batch:
    images, *fields = zip(*rows, strict=True)
    targets = {}
    for key, arrays in zip(keys, fields, strict=True):
        dtype, shape, padding = TARGETS[key]
        targets[key] = np.full((len(rows), slots, *shape), padding, dtype)
        for row, array in zip(targets[key], arrays, strict=True):
            row[: len(array)] = array
    return np.stack(images), targets
