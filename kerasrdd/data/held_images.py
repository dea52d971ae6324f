"""The images that training tiles are drawn from, held within a fixed amount of memory."""

import math
import os
import threading
from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.data.sample import Sample
from kerasrdd.imagery.windows import Window, whole, windows
from kerasrdd.record import Record

CACHE_BYTES = int(float(os.environ.get("KERASRDD_PIXELS_GB") or 2) * 2**30)
OVERFLOW = 1.25  # a cache that holds most of the pixels seldom misses


class HeldImage(NamedTuple):
    """An image, or a window of a large raster, with the objects that show in it."""

    sample: Sample
    window: Window
    scale: float  # the scale that its pixels are held at
    wanted: float  # the scale that the model sees it at
    boxes: np.ndarray  # in the held pixels
    labels: np.ndarray
    difficult: np.ndarray
    owned: np.ndarray  # the objects that are aimed at through this window, and no other

    @property
    def pixels(self) -> float:
        return math.prod(self.window.shape) * self.scale**2


def held_images_of(sample: Sample, record: Record, zoom: float) -> list[HeldImage]:
    scene = sample.scene(record)
    wanted, shape = scene.scale_for(record), scene.shape
    # Images are held a little larger than the model sees them, so zooming finds detail.
    held = min(1.0, wanted * zoom**0.75)
    parts = [whole(shape)]
    if scene.windowed:
        parts = windows(shape, held, 2 * record.tile_size * held / wanted)
    images = []
    for window in parts:
        near = window.reaches(sample.boxes)
        boxes = (sample.boxes[near] - [*window.origin, 0, 0, 0]) * [*[held] * 4, 1]
        labels, difficult = sample.labels[near], sample.difficult[near]
        owned = np.flatnonzero(window.owns(sample.boxes[near, :2]) & ~difficult)
        images.append(HeldImage(sample, window, held, wanted, boxes, labels, difficult, owned))
    return images


def groups_of(
    held: list[HeldImage], seed: int, channels: int, cache_bytes: int
) -> list[np.ndarray]:
    """Returns the images' indices, in as few random groups as fit in memory."""
    sizes = channels * np.array([image.pixels for image in held])
    if sizes.sum() <= OVERFLOW * cache_bytes:
        return [np.arange(len(held))]
    order = np.random.default_rng(seed).permutation(len(held))
    share = sizes.sum() / math.ceil(sizes.sum() / (cache_bytes / 2))
    numbers = (np.cumsum(sizes[order]) - sizes[order]) // share
    return np.split(order, np.flatnonzero(np.diff(numbers)) + 1)


class PixelCache:
    """Reads images, and keeps the latest. Threads may share it."""

    def __init__(self, held: list[HeldImage], record: Record, most_bytes: int) -> None:
        self.held = held
        self.record = record
        self.most_bytes = most_bytes
        self.lock = threading.Lock()
        self.images: OrderedDict[int, np.ndarray] = OrderedDict()
        self.bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.held, self.record, self.most_bytes)

    def image(self, index: int) -> np.ndarray:
        with self.lock:
            if index in self.images:
                self.images.move_to_end(index)
                return self.images[index]
        held = self.held[index]
        image = held.sample.scene(self.record).read_bands(held.window, held.scale)
        with self.lock:
            if self.images.setdefault(index, image) is image:
                self.bytes += image.nbytes
            while self.bytes > self.most_bytes and len(self.images) > 1:
                self.bytes -= self.images.popitem(last=False)[1].nbytes
        return image
