"""NumPy batches of `(images, targets)`, with targets padded by the label -1."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from kerasrdd.data.images import pad_image, scale_image
from kerasrdd.data.sample import Sample
from kerasrdd.data.tiles import TileSampler
from kerasrdd.record import Record

Batch = tuple[np.ndarray, dict[str, np.ndarray]]

# Per target: its type, the shape of one object's entry, and its padding.
TARGETS = {
    "boxes": ("float32", (5,), 0),
    "labels": ("int32", (), -1),
    "corners": ("float32", (4, 2), 0),
    "difficult": ("bool", (), False),
}
OBJECTS_PER_TILE = 10  # an epoch of crowded scenes has a tile for every so many objects
WAITING_BYTES = 256 * 2**20
BATCH_PIXELS = 8 * 1024**2


class TrainingBatches:
    """Random tiles. Each pass is an epoch of new ones, about one for each image."""

    keys = ("boxes", "labels")

    def __init__(self, sampler: TileSampler, batch_size: int, seed: int) -> None:
        self.sampler, self.batch_size = sampler, batch_size
        self.image_shape = (batch_size, sampler.record.tile_size, sampler.record.tile_size, 3)
        self.length = epoch_length(sampler.samples, batch_size)
        self.seed, self.passes = seed, 0

    def batch(self, index: int) -> Batch:
        """Returns a pass's batch, by number. Asking for the first begins a new pass."""
        self.passes += int(index == 0)
        random = np.random.default_rng([self.seed, self.passes, index])
        return _collate([self.sampler.tile(random) for _ in range(self.batch_size)], self.keys)


class WholeImageBatches:
    """Every image once, as `detect` would see it.

    A batch holds images of one size: padding them to another's would change their scores.
    """

    keys = ("boxes", "labels", "corners", "difficult")

    def __init__(
        self, samples: list[Sample], record: Record, multiple: int, batch_size: int
    ) -> None:
        self.samples, self.record = samples, record
        self.multiple, self.batch_size = multiple, batch_size

    def __iter__(self) -> Iterator[Batch]:
        waiting: dict[tuple[int, ...], list[tuple[np.ndarray, ...]]] = defaultdict(list)
        for sample in self.samples:
            image = sample.read()
            scale = self.record.scale_for(image.shape)
            image = pad_image(scale_image(image, scale), self.multiple)
            boxes = sample.boxes * np.array([*[scale] * 4, 1])
            group = waiting[image.shape]
            group.append((image, boxes, sample.labels, sample.corners * scale, sample.difficult))
            held = sum(math.prod(shape) * len(rows) for shape, rows in waiting.items())
            full = len(group) == self.batch_size or len(group) * image.size >= 3 * BATCH_PIXELS
            if full or held > WAITING_BYTES:
                yield _collate(waiting.pop(image.shape), self.keys)
        for group in waiting.values():
            yield _collate(group, self.keys)


def epoch_length(samples: Sequence[Sample], batch_size: int) -> int:
    """Returns how many batches of training tiles make an epoch."""
    objects = sum(len(sample.labels) for sample in samples)
    return math.ceil(max(len(samples), objects / OBJECTS_PER_TILE) / batch_size)


def _collate(rows: Sequence[tuple[np.ndarray, ...]], keys: Sequence[str]) -> Batch:
    images, *fields = zip(*rows, strict=True)
    # Powers of two keep the number of different shapes, and so of compilations, small.
    slots = 2 ** math.ceil(math.log2(max(8, *(len(boxes) for boxes in fields[0]))))
    targets = {}
    for key, arrays in zip(keys, fields, strict=True):
        dtype, shape, padding = TARGETS[key]
        targets[key] = np.full((len(rows), slots, *shape), padding, dtype)
        for row, array in zip(targets[key], arrays, strict=True):
            row[: len(array)] = array
    return np.stack(images), targets
