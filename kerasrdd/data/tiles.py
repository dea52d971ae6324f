"""Draws random training tiles from labelled images."""

import copy
import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from kerasrdd.data.aims import FIT, Aim, Aims, draw_index
from kerasrdd.data.augment import Augmentation, Viewpoint, clip_boxes, crop_boxes, recolour
from kerasrdd.data.held_images import CACHE_BYTES, HeldImage, PixelCache, groups_of, held_images_of
from kerasrdd.data.sample import Origin, Sample, tile_count
from kerasrdd.data.turning import turning_of
from kerasrdd.imagery.images import scaled_shape
from kerasrdd.record import Record

UNFILTERED_SHARE = 0.25  # of views, those not interpolated, which keeps grain and speckle
MOSAIC_SHARE = 0.75  # of the tiles whose first subject fits a quarter
FILL = 1.2  # an image of fewer tiles across would leave much of one black
PLACEMENTS = 3  # of these, a turned view takes the one that lies most within its image
FEW_OBJECTS, COUNTED_TILES = 256, 500  # where a tile may hold more, so many are tried
LEAST_DEALT = 4  # images of a dataset, in each part
COVERAGE = 0.5  # the share of a group's pixels that is shown before the next group is read
# An object that a view shrinks by this much, to under these roots of its area in pixels, is
# ignored or is background. A finer scale answers for it.
SHRUNK, FAINT_SIZE, INVISIBLE_SIZE = 0.7, 8.0, 4.0


class Labelled(NamedTuple):
    """A square image and the objects in it."""

    image: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    ignored: np.ndarray  # which objects are difficult, cut, or too small to see


class Group(NamedTuple):
    """Images that are in memory together, by the dataset that they came from."""

    origins: list[Origin | None]
    aims: list[Aims]
    odds: np.ndarray


class TileSampler:
    """Makes tiles of `record.tile_size`, most of them aimed at an object.

    A dataset too large for memory is gone through a group of images at a time, so that each
    decoded image gives many tiles.
    """

    def __init__(
        self,
        samples: list[Sample],
        record: Record,
        augmentation: Augmentation,
        upright: bool,
        seed: int,
    ) -> None:
        self.samples, self.augmentation, self.upright = samples, augmentation, upright
        self.size, self.channels = record.tile_size, record.channels
        self.mosaic = augmentation.mosaic and record.long_side is None
        self.zooms = _zoom_range(augmentation.zoom, record.halvings)
        self.turning = turning_of(samples, len(record.classes))
        self.record, self.seed = record, seed
        self.shares = _shares(samples)
        held = [h for sample in samples for h in held_images_of(sample, record, augmentation.zoom)]
        self._draw_from(held, CACHE_BYTES)

    @property
    def held_bytes(self) -> float:
        """The memory that all its pixels would take."""
        return self.channels * sum(image.pixels for image in self.held)

    def part(self, number: int, count: int, cache_bytes: int) -> TileSampler:
        """Returns a sampler of every `count`th image. Each part has a small dataset whole."""
        by_origin = defaultdict(list)
        for image in self.held:
            by_origin[image.sample.origin].append(image)
        held = []
        for images in by_origin.values():
            held += images[number::count] if len(images) >= LEAST_DEALT * count else images
        part = copy.copy(self)
        part.samples = [image.sample for image in held]
        part._draw_from(held, cache_bytes)
        return part

    def _draw_from(self, held: list[HeldImage], cache_bytes: int) -> None:
        self.held = held
        self.cache = PixelCache(held, self.record, cache_bytes)
        members = groups_of(held, self.seed, self.channels, cache_bytes)
        self.groups = [self._group(indices) for indices in members]
        areas = np.array([h.pixels * (h.wanted / h.scale / self.size) ** 2 for h in held])
        self.turns = np.cumsum([np.fmax(COVERAGE * areas[indices], 1).sum() for indices in members])

    def tile(
        self, number: int, random: np.random.Generator, blank: bool = False
    ) -> tuple[Labelled, Origin | None]:
        """`number` counts the run's tiles, and chooses the group. A `blank` one reads no pixels."""
        group = self.groups[self.turns.searchsorted(number % self.turns[-1], "right")]
        source = draw_index(group.odds, random)
        aims, origin = group.aims[source], group.origins[source]
        first, half = aims.draw(self.size, random), self.size // 2
        held = self.held[first.image]
        fills_tile = min(held.window.shape) * held.wanted * first.zoom > FILL * self.size
        alone = fills_tile and random.random() >= MOSAIC_SHARE
        if alone or not self.mosaic or first.length > FIT * half:
            return self._view(first, self.size, random, blank), origin
        subjects = [first, *(aims.draw(half, random, fitting=True) for _ in range(3))]
        random.shuffle(subjects)
        quarters = [self._view(aim, half, random, blank) for aim in subjects]
        return _mosaic(quarters, self.size), origin

    def usual_most_objects(self) -> int:
        """Returns a count of objects that a tile very seldom exceeds."""
        bound = self._bound_on_objects()
        if bound <= FEW_OBJECTS:
            return bound
        # For crowds the bound is up to ten times too high, and a GPU pays for every empty slot.
        random = np.random.default_rng(self.seed)
        numbers = random.integers(max(int(self.turns[-1]), 1), size=COUNTED_TILES)
        tiles = (self.tile(number, random, blank=True)[0] for number in numbers)
        return min(bound, max(FEW_OBJECTS, *(len(tile.labels) for tile in tiles)))

    def _bound_on_objects(self) -> int:
        most = 0
        for held in self.held:
            if len(held.boxes) > most:
                cell = self.size * self.augmentation.zoom * held.scale / held.wanted
                cells = (held.boxes[:, :2] // cell) @ [1, 1j]
                densest = int(np.unique(cells, return_counts=True)[1].max())
                most = max(most, min(2 * densest, len(held.boxes)))
        return int(most * (2 if self.mosaic else 1))

    def _group(self, indices: np.ndarray) -> Group:
        by_origin = defaultdict(list)
        for index in indices.tolist():
            by_origin[self.held[index].sample.origin].append(index)
        aims = [Aims(self.held, members, self.zooms) for members in by_origin.values()]
        return Group(
            list(by_origin), aims, np.cumsum([self.shares[origin] for origin in by_origin])
        )

    def _view(self, aim: Aim, side: int, random: np.random.Generator, blank: bool) -> Labelled:
        held = self.held[aim.image]
        shape = scaled_shape(held.window.shape, held.scale)
        viewpoint = self._viewpoint(aim, held, shape, side, random)
        if blank:
            image = np.zeros((side, side, 0), np.uint8)
        else:
            image = self._pixels(aim, viewpoint, side, random)

        boxes = viewpoint.of_boxes(held.boxes)
        boxes[self.turning.round[held.labels], 4] = 0
        sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])
        if aim.zoom >= SHRUNK:
            sizes[:] = np.inf
        rows, boxes, cut = (clip_boxes if self.upright else crop_boxes)(boxes, side)
        ignored = cut | held.difficult[rows] | (sizes[rows] < FAINT_SIZE)
        shown = sizes[rows] >= INVISIBLE_SIZE
        return Labelled(image, boxes[shown], held.labels[rows][shown], ignored[shown])

    def _pixels(
        self, aim: Aim, viewpoint: Viewpoint, side: int, random: np.random.Generator
    ) -> np.ndarray:
        unfiltered = random.random() < UNFILTERED_SHARE
        interpolation = cv2.INTER_NEAREST if unfiltered else cv2.INTER_LINEAR
        image = viewpoint.of_image(self.cache.image(aim.image), side, interpolation)
        return recolour(image, self.augmentation.colour, random)

    def _viewpoint(
        self,
        aim: Aim,
        held: HeldImage,
        shape: tuple[int, ...],
        side: int,
        random: np.random.Generator,
    ) -> Viewpoint:
        augmentation = self._augmentation_for(held.sample.origin)
        if aim.box is None:
            source, leeway = random.uniform(0.1, 0.9, 2) * shape[1::-1], 0.0
        else:
            source, leeway = aim.box[:2], max(side - 0.8 * aim.length, side / 8) / 2
        mirror = augmentation.flip and random.random() < 0.5
        angle = np.radians(augmentation.rotation) * random.uniform(-1, 1)
        if augmentation.quarter_turns:
            angle += random.integers(4) * np.pi / 2
        zoom = aim.zoom * held.wanted / held.scale
        targets = side / 2 + leeway * random.uniform(-1, 1, (PLACEMENTS, 2))
        choices = [Viewpoint(mirror, angle, zoom, source, target) for target in targets]
        if aim.box is None or not augmentation.rotation:
            return choices[0].kept_within(shape, side)
        return min(choices, key=lambda choice: choice.overhang(shape, side))

    def _augmentation_for(self, origin: Origin | None) -> Augmentation:
        """An envelope stays one only under quarter turns."""
        augmentation = self.augmentation
        if not (origin and origin.upright and augmentation.rotation):
            return augmentation
        quarter_turns = augmentation.quarter_turns or augmentation.rotation >= 90
        return replace(augmentation, rotation=0, quarter_turns=quarter_turns)


def _zoom_range(zoom: float, halvings: int) -> tuple[float, float]:
    """Halved scales are a factor of two apart, so the last needs no more than its root."""
    least = 0.5**halvings / min(zoom, math.sqrt(2))
    return min(least, 1 / zoom), zoom


def _shares(samples: list[Sample]) -> dict[Origin | None, float]:
    by_origin = defaultdict(list)
    for sample in samples:
        by_origin[sample.origin].append(sample)
    return {
        origin: origin.weight if origin and origin.weight else math.sqrt(tile_count(members))
        for origin, members in by_origin.items()
    }


def _mosaic(quarters: list[Labelled], size: int) -> Labelled:
    half = size // 2
    image = np.zeros((size, size, quarters[0].image.shape[2]), np.uint8)
    boxes = []
    for quarter, (x, y) in zip(quarters, ((0, 0), (half, 0), (0, half), (half, half)), strict=True):
        image[y : y + half, x : x + half] = quarter.image
        boxes.append(quarter.boxes + np.array([x, y, 0, 0, 0]))
    labels = np.concatenate([quarter.labels for quarter in quarters])
    ignored = np.concatenate([quarter.ignored for quarter in quarters])
    return Labelled(image, np.concatenate(boxes), labels, ignored)
