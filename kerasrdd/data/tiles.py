"""Draws random training tiles from labelled images."""

from collections import OrderedDict

import cv2
import numpy as np

from kerasrdd.data.augment import IGNORED, Augmentation, View, clip_labels, crop_labels, recolour
from kerasrdd.data.images import scale_image
from kerasrdd.data.sample import Sample
from kerasrdd.record import Record

Tile = tuple[np.ndarray, np.ndarray, np.ndarray]  # image, boxes, labels
Cached = tuple[np.ndarray, float, float]  # image, the scale it is held at, the model's scale

CACHE_BYTES = 2 * 2**30
BACKGROUND_SHARE = 0.2  # of views, those aimed anywhere and not at an object
UNFILTERED_SHARE = 0.25  # of views, those not interpolated, which keeps grain and speckle
QUARTER_FIT = 0.35  # the longest object, as a share of the tile, that a mosaic's quarter suits


class TileSampler:
    """Makes tiles of `record.tile_size`, most of them aimed at an object."""

    def __init__(
        self, samples: list[Sample], record: Record, augmentation: Augmentation, upright: bool
    ) -> None:
        self.samples, self.record, self.augmentation = samples, record, augmentation
        self.crop_labels = clip_labels if upright else crop_labels
        self.cache: OrderedDict[int, Cached] = OrderedDict()
        self.cached_bytes = 0

        counts = np.array([len(sample.labels) for sample in samples])
        self.owners = np.repeat(np.arange(len(samples)), counts)
        self.boxes = np.concatenate([sample.boxes for sample in samples])
        # A crowd's objects are seen along with each other, so each is aimed at less often.
        weights = counts[self.owners] ** -0.5
        small = self.boxes[:, 2:4].max(axis=1) * record.scale < QUARTER_FIT * record.tile_size
        small &= augmentation.mosaic and record.long_side is None
        self.small_odds, self.all_odds = np.cumsum(weights * small), np.cumsum(weights)
        share = weights[small].sum() / weights.sum() if len(weights) else 0.0
        self.mosaic_share = 0.75 * share**2

    def tile(self, random: np.random.Generator) -> Tile:
        size = self.record.tile_size
        if random.random() >= self.mosaic_share:
            return self._view(size, self.all_odds, random)
        half = size // 2
        image, boxes, labels = np.zeros((size, size, 3), np.uint8), [], []
        for x, y in ((0, 0), (half, 0), (0, half), (half, half)):
            part, part_boxes, part_labels = self._view(half, self.small_odds, random)
            image[y : y + half, x : x + half] = part
            boxes.append(part_boxes + np.array([x, y, 0, 0, 0]))
            labels.append(part_labels)
        return image, np.concatenate(boxes), np.concatenate(labels)

    def _view(self, side: int, odds: np.ndarray, random: np.random.Generator) -> Tile:
        augmentation = self.augmentation
        zoom = augmentation.zoom ** random.uniform(-1, 1)
        if len(odds) and random.random() >= BACKGROUND_SHARE:
            chosen = odds.searchsorted(random.random() * odds[-1], "right")
            index, box = int(self.owners[chosen]), self.boxes[chosen]
            image, held, wanted = self._image(index)
            source = box[:2] * held
            leeway = max(side - 0.8 * zoom * wanted * box[2:4].max(), side / 8) / 2
        else:
            index = int(random.integers(len(self.samples)))
            image, held, wanted = self._image(index)
            source, leeway = random.uniform(0.1, 0.9, 2) * image.shape[1::-1], 0.0
        mirror = augmentation.flip and random.random() < 0.5
        angle = np.radians(augmentation.rotation) * random.uniform(-1, 1)
        if augmentation.quarter_turns:
            angle += random.integers(4) * np.pi / 2
        target = side / 2 + leeway * random.uniform(-1, 1, 2)
        view = View(mirror, angle, zoom * wanted / held, source, target)
        if not augmentation.rotation:
            view = view.kept_within(image.shape, side)
        unfiltered = random.random() < UNFILTERED_SHARE
        image = view.of_image(image, side, cv2.INTER_NEAREST if unfiltered else cv2.INTER_LINEAR)
        sample = self.samples[index]
        boxes = view.of_boxes(sample.boxes * np.array([*[held] * 4, 1]))
        labels = np.where(sample.difficult, IGNORED, sample.labels)
        return recolour(image, augmentation.colour, random), *self.crop_labels(boxes, labels, side)

    def _image(self, index: int) -> Cached:
        if index not in self.cache:
            image = self.samples[index].read()
            wanted = self.record.scale_for(image.shape)
            # Images are held a little larger than the model sees them, so zooming finds detail.
            held = min(1.0, wanted * self.augmentation.zoom**0.75)
            self.cache[index] = scale_image(image, held), held, wanted
            self.cached_bytes += self.cache[index][0].nbytes
            while self.cached_bytes > CACHE_BYTES and len(self.cache) > 1:
                self.cached_bytes -= self.cache.popitem(last=False)[1][0].nbytes
        return self.cache[index]
