"""Reads windows of a scene, and turns what a network sees in each into boxes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.scored import ScoredBoxes, concatenate
from kerasrdd.imagery.images import pad_image
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.windows import Window
from kerasrdd.inference.ahead import mapped_ahead
from kerasrdd.inference.decoding import decode
from kerasrdd.inference.networks import Network, RawOutputs

# Each is a step along x and y. Upright pictures have an up, so they are only mirrored.
UNFLIPPED, MIRRORED, UPSIDE_DOWN = [(1, 1)], [(-1, 1)], [(1, -1), (-1, -1)]


class View(NamedTuple):
    """A window of a scene, read at one scale."""

    window: Window
    scale: float
    pixels: np.ndarray


@dataclass
class Looker:
    """A `Look` in this process. Up to `width` windows are on their way through the network."""

    scene: Scene
    network: Network
    anchors: Anchors
    threshold: float
    flips: bool
    width: int

    def __call__(self, windows: list[Window], scale: float) -> Iterator[ScoredBoxes]:
        views = (View(window, scale, self.scene.read_bands(window, scale)) for window in windows)
        if len(windows) <= 1:
            yield from map(self._boxes_in, views)
            return
        with mapped_ahead(self._boxes_in, views, self.width) as found:
            yield from found

    def _boxes_in(self, view: View) -> ScoredBoxes:
        # A window of nothing but no-data is skipped. Its first row usually shows that it has some.
        if not (view.pixels[0].any() or view.pixels.any()):
            return concatenate([])
        flips = UNFLIPPED
        if self.flips:
            flips = UNFLIPPED + MIRRORED + ([] if self.anchors.upright else UPSIDE_DOWN)
        return concatenate([self._boxes_in_flipped(view, steps) for steps in flips])

    def _boxes_in_flipped(self, view: View, steps: tuple[int, int]) -> ScoredBoxes:
        image = np.ascontiguousarray(view.pixels[:: steps[1], :: steps[0]])
        image = pad_image(image, self.anchors.size_multiple)
        logits, offsets, numbers = RawOutputs(*self.network(image[None]))
        found = decode(logits[0], offsets[0], self.anchors, image.shape, self.threshold, numbers)
        far = np.less(steps, 0) * view.pixels.shape[1::-1]
        found.boxes[:, :2] = (far + found.boxes[:, :2] * steps) / view.scale + view.window.origin
        found.boxes[:, 2:] *= 1 / view.scale, 1 / view.scale, steps[0] * steps[1]
        return found
