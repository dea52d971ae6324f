"""NumPy batches of `(images, targets)`, with targets padded by the label -1.

A batch depends on its number alone, so threads can make batches in any order.
"""

import copy
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple, Protocol

import numpy as np

from kerasrdd.data.augment import IGNORED
from kerasrdd.data.sample import Origin, Sample, tile_count
from kerasrdd.data.tiles import Labelled, TileSampler
from kerasrdd.data.turning import turning_of
from kerasrdd.imagery.images import pad_to, scaled_shape
from kerasrdd.imagery.windows import Window, windows
from kerasrdd.record import Record

Row = dict[str, np.ndarray]  # targets by name
Batch = tuple[np.ndarray, Row]
Part = tuple[Sample, Window, float]  # and its scale


class Target(NamedTuple):
    dtype: str
    shape: tuple[int, ...] = ()  # of one object's entry, or one class's
    padding: int = 0


TARGETS = {
    "boxes": Target("float32", (5,)),
    "labels": Target("int32", padding=-1),
    "ignored_labels": Target("int32", padding=-1),
    "corners": Target("float32", (4, 2)),
    "difficult": Target("bool"),
    "labelled": Target("bool"),
    "envelopes": Target("bool"),
}
CLASS_KEYS = ("labelled", "envelopes")  # these have an entry for each class, in combined datasets
BATCH_PIXELS = 8 * 1024**2
LEAST_SLOTS = 8
MOST_DRAWS = 4  # of a tile, before the shape grows to fit it


class Batches(Protocol):
    keys: tuple[str, ...]
    image_shape: tuple[int | None, ...]
    length: int  # the batches in a pass

    def batch(self, number: int) -> Batch:
        """Returns a batch by its number, which counts on through every pass."""


class TrainingBatches:
    """Random tiles. Each pass is an epoch of new ones, about one for each image."""

    def __init__(
        self, sampler: TileSampler, class_targets: ClassTargets, batch_size: int, seed: int
    ) -> None:
        self.sampler, self.class_targets = sampler, class_targets
        self.batch_size, self.seed = batch_size, seed
        self.length = epoch_length(sampler.samples, batch_size)
        self.keys: tuple[str, ...] = ("boxes", "labels", "ignored_labels", *class_targets.keys)
        tile_shape = (sampler.size, sampler.size, sampler.channels)
        self.image_shape: tuple[int | None, ...] = (batch_size, *tile_shape)
        # One shape for the whole run, since XLA compiles for each. It grows rather than cut labels.
        self.slots = _slots(sampler.usual_most_objects())

    def drawn_from(self, sampler: TileSampler) -> TrainingBatches:
        """Returns batches of the same form, from another sampler."""
        other = copy.copy(self)
        other.sampler = sampler
        return other

    def batch(self, number: int, turn: int | None = None) -> Batch:
        """`turn` counts the batches of this sampler, where it doesn't make them all."""
        random = np.random.default_rng([self.seed, number])
        first_tile = (number if turn is None else turn) * self.batch_size
        images, rows = [], []
        for row in range(self.batch_size):
            tile, origin = self._tile_that_fits(first_tile + row, random)
            objects = {
                "boxes": tile.boxes,
                "labels": np.where(tile.ignored, IGNORED, tile.labels),
                "ignored_labels": np.where(tile.ignored, tile.labels, -1),
            }
            images.append(tile.image)
            rows.append(objects | self.class_targets.of(origin))
        self.slots = slots = _slots(self.slots, *(len(row["labels"]) for row in rows))
        return np.stack(images), _collate(rows, slots)

    def _tile_that_fits(
        self, number: int, random: np.random.Generator
    ) -> tuple[Labelled, Origin | None]:
        for _ in range(MOST_DRAWS):
            tile, origin = self.sampler.tile(number, random)
            if len(tile.labels) <= self.slots:
                break
        return tile, origin


class WholeImageBatches:
    """Every image once, as `detect` would see it; a large one in windows.

    A batch holds images of one size: padding them to another's would change their scores.
    """

    def __init__(
        self, samples: list[Sample], record: Record, multiple: int, batch_size: int, upright: bool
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
            self.plan += [(shape, batch) for batch in batched(parts, size, strict=False)]
        self.length = len(self.plan)
        self.image_shape: tuple[int | None, ...] = (None, None, None, record.channels)
        self.class_targets = ClassTargets(samples, record.classes)
        own_keys = ("boxes", "labels", "corners", "difficult", "envelopes")
        self.keys: tuple[str, ...] = tuple(dict.fromkeys([*own_keys, *self.class_targets.keys]))
        self.all_upright = upright

    def batch(self, number: int) -> Batch:
        shape, parts = self.plan[number % self.length]
        images, rows = [], []
        for sample, window, scale in parts:
            images.append(pad_to(sample.scene(self.record).read_bands(window, scale), shape))
            owned = window.owns(sample.boxes[:, :2])
            near = owned | window.reaches(sample.boxes)
            objects = {
                "boxes": (sample.boxes[near] - [*window.origin, 0, 0, 0]) * [*[scale] * 4, 1],
                "labels": sample.labels[near],
                "corners": (sample.corners[near] - window.origin) * scale,
                # An object that another window answers for is neither wanted nor false here.
                "difficult": (sample.difficult | ~owned)[near],
            }
            upright = sample.origin.upright if sample.origin else self.all_upright
            envelopes = {"envelopes": np.full(len(self.record.classes), upright)}
            rows.append(objects | self.class_targets.of(sample.origin) | envelopes)
        return np.stack(images), _collate(rows, _slots(*(len(row["labels"]) for row in rows)))


class ClassTargets:
    """For a combined dataset: the classes that an image is labelled for, and those by envelope."""

    def __init__(self, samples: list[Sample], classes: Sequence[str]) -> None:
        origins = {sample.origin for sample in samples if sample.origin}
        self.keys = CLASS_KEYS if origins else ()
        self.by_origin: dict[Origin | None, Row] = {None: {}}
        if origins:
            turned = turning_of(samples, len(classes)).turned
            for origin in origins:
                envelopes = turned & origin.upright
                self.by_origin[origin] = {
                    "labelled": origin.labels(classes),
                    "envelopes": envelopes,
                }

    def of(self, origin: Origin | None) -> Row:
        return self.by_origin[origin]


def epoch_length(samples: Sequence[Sample], batch_size: int) -> int:
    """Returns how many batches of training tiles make an epoch."""
    return math.ceil(tile_count(samples) / batch_size)


def _slots(*counts: int) -> int:
    return int(2 ** math.ceil(math.log2(max(LEAST_SLOTS, *counts))))


def _collate(rows: Sequence[Row], slots: int) -> Row:
    targets = {}
    for key, first in rows[0].items():
        dtype, shape, padding = TARGETS[key]
        length = len(first) if key in CLASS_KEYS else slots
        targets[key] = np.full((len(rows), length, *shape), padding, dtype)
        for padded, row in zip(targets[key], rows, strict=True):
            padded[: len(row[key])] = row[key]
    return targets
