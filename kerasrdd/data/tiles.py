"""Draws random training tiles from labelled images."""

import cv2
import numpy as np

from kerasrdd.data.augment import Augmentation, View, clip_labels, crop_labels, recolour
from kerasrdd.data.pieces import Piece, PieceCache, groups_of, pieces_of
from kerasrdd.data.sample import Sample
from kerasrdd.record import Record

Tile = tuple[np.ndarray, np.ndarray, np.ndarray]  # image, boxes, labels

BACKGROUND_SHARE = 0.2  # of views, those aimed anywhere and not at an object
UNFILTERED_SHARE = 0.25  # of views, those not interpolated, which keeps grain and speckle
QUARTER_FIT = 0.35  # the longest object, as a share of the tile, that a mosaic's quarter suits
COVERAGE = 0.5  # the share of a group's pixels that is shown before the next group is read


class Targets:
    """What views may be aimed at, within a group of pieces."""

    def __init__(self, pieces: list[Piece], group: np.ndarray, longest_small: float) -> None:
        members = [pieces[index] for index in group]
        counts = np.array([len(piece.owned) for piece in members])
        self.group, self.owners = group, np.repeat(group, counts)
        self.boxes = np.concatenate([piece.boxes[piece.owned] for piece in members])
        # A crowd's objects are seen along with each other, so each is aimed at less often.
        weights = np.repeat(counts, counts) ** -0.5
        labels = np.concatenate([piece.labels[piece.owned] for piece in members])
        weights[labels < 0] = 0
        # A rare class counts as much as a common one in the mean AP, so it is favoured.
        weights /= np.sqrt(np.bincount(labels.clip(0), weights)[labels.clip(0)] + 1)
        zooms = np.repeat([piece.wanted / piece.held for piece in members], counts)
        small = self.boxes[:, 2:4].max(axis=1) * zooms < longest_small
        self.small_odds, self.all_odds = np.cumsum(weights * small), np.cumsum(weights)
        self.mosaic_share = 0.75 * (weights[small].sum() / (weights.sum() or 1)) ** 2
        self.area_odds = np.cumsum([np.sqrt(piece.pixels) for piece in members])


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
        self.size, self.augmentation = record.tile_size, augmentation
        self.crop_labels = clip_labels if upright else crop_labels
        self.pieces = [
            p for sample in samples for p in pieces_of(sample, record, augmentation.zoom)
        ]
        self.cache = PieceCache(self.pieces, record)
        mosaic = augmentation.mosaic and record.long_side is None
        groups = groups_of(self.pieces, seed)
        self.targets = [Targets(self.pieces, g, mosaic * QUARTER_FIT * self.size) for g in groups]
        areas = np.array([p.pixels * (p.wanted / p.held / self.size) ** 2 for p in self.pieces])
        self.turns = np.cumsum([np.fmax(COVERAGE * areas[group], 1).sum() for group in groups])

    def tile(self, number: int, random: np.random.Generator) -> Tile:
        """`number` counts the tiles of the whole run, and chooses the group."""
        targets = self.targets[self.turns.searchsorted(number % self.turns[-1], "right")]
        if random.random() >= targets.mosaic_share:
            return self._view(self.size, targets, targets.all_odds, random)
        half = self.size // 2
        image, boxes, labels = np.zeros((self.size, self.size, 3), np.uint8), [], []
        for x, y in ((0, 0), (half, 0), (0, half), (half, half)):
            part, part_boxes, part_labels = self._view(half, targets, targets.small_odds, random)
            image[y : y + half, x : x + half] = part
            boxes.append(part_boxes + np.array([x, y, 0, 0, 0]))
            labels.append(part_labels)
        return image, np.concatenate(boxes), np.concatenate(labels)

    def usual_most_objects(self) -> int:
        """Returns a count of objects that a tile very seldom exceeds."""
        most = 0
        for piece in self.pieces:
            if len(piece.boxes) > most:
                cell = self.size * self.augmentation.zoom * piece.held / piece.wanted
                cells = (piece.boxes[:, :2] // cell) @ [1, 1j]
                densest = np.unique(cells, return_counts=True)[1].max()
                most = max(most, min(2 * densest, len(piece.boxes)))
        return int(most * (2 if any(targets.mosaic_share for targets in self.targets) else 1))

    def _view(
        self, side: int, targets: Targets, odds: np.ndarray, random: np.random.Generator
    ) -> Tile:
        augmentation = self.augmentation
        zoom = augmentation.zoom ** random.uniform(-1, 1)
        aimed = len(odds) and odds[-1] and random.random() >= BACKGROUND_SHARE
        chosen = _draw(odds if aimed else targets.area_odds, random)
        index = int((targets.owners if aimed else targets.group)[chosen])
        piece, image = self.pieces[index], self.cache.image(index)
        zoom *= piece.wanted / piece.held
        if aimed:
            box = targets.boxes[chosen]
            source, leeway = box[:2], max(side - 0.8 * zoom * box[2:4].max(), side / 8) / 2
        else:
            source, leeway = random.uniform(0.1, 0.9, 2) * image.shape[1::-1], 0.0
        mirror = augmentation.flip and random.random() < 0.5
        angle = np.radians(augmentation.rotation) * random.uniform(-1, 1)
        if augmentation.quarter_turns:
            angle += random.integers(4) * np.pi / 2
        view = View(mirror, angle, zoom, source, side / 2 + leeway * random.uniform(-1, 1, 2))
        if not augmentation.rotation:
            view = view.kept_within(image.shape, side)
        unfiltered = random.random() < UNFILTERED_SHARE
        image = view.of_image(image, side, cv2.INTER_NEAREST if unfiltered else cv2.INTER_LINEAR)
        labelled = self.crop_labels(view.of_boxes(piece.boxes), piece.labels, side)
        return recolour(image, augmentation.colour, random), *labelled


def _draw(odds: np.ndarray, random: np.random.Generator) -> int:
    return int(odds.searchsorted(random.random() * odds[-1], "right"))
