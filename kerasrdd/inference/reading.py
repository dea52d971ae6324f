"""Reads a scene's windows for the network, each while the one before is being searched."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import NamedTuple, TypeVar

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.windows import Window, largest_side, windows
from kerasrdd.inference.region import Region
from kerasrdd.record import Record

Item = TypeVar("Item")
SEAM_SLACK = 8  # pixels; two windows may place one object's centre a little differently


class View(NamedTuple):
    """A window of a scene, read at one scale."""

    window: Window
    scale: float
    pixels: np.ndarray


def one_ahead(items: Iterable[Item], pool: Executor) -> Iterator[Item]:
    """Starts on the first of `items` now, and on each other as the one before is handed over."""
    remaining = iter(items)

    def hand_over(following: Future[Item | None]) -> Iterator[Item]:
        while (item := following.result()) is not None:
            following = pool.submit(next, remaining, None)
            yield item

    return hand_over(pool.submit(next, remaining, None))


class SceneReader:
    """Its windows overlap so that three quarters of an object as long as a tile are in one."""

    def __init__(
        self,
        scene: Scene,
        record: Record,
        anchors: Anchors,
        pool: Executor,
        region: Region | None = None,
    ) -> None:
        self.scene, self.pool, self.region = scene, pool, region
        self.tile_size = record.tile_size
        self.overlap = record.tile_size / 2 + 2 * SEAM_SLACK
        self.multiple = anchors.size_multiple
        self.largest_side = largest_side(anchors, len(record.classes), record.tile_size)
        self.prepared: dict[float, View] = {}

    def prepare(self, scale: float) -> None:
        """Reads the first window now."""
        self.prepared[scale] = self.view(self.windows(scale)[0], scale)

    def views(self, scale: float) -> Iterator[View]:
        first, *others = self.windows(scale)
        view = self.prepared.pop(scale, None) or self.view(first, scale)
        unread = (self.view(window, scale) for window in others)
        following = one_ahead(unread, self.pool) if others else ()
        yield view
        yield from following

    def view(self, window: Window, scale: float) -> View:
        return View(window, scale, self.scene.read_bands(window, scale))

    def windows(self, scale: float) -> list[Window]:
        every = windows(self.scene.shape, scale, self.overlap, self.multiple, self.largest_side)
        if self.region is None:
            return every
        return self.region.among(every, scale, self.tile_size, self.multiple)
