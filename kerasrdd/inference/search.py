"""Searches one scene, window by window, so that each object is found once and whole."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kerasrdd.boxes import nms, to_xyxy
from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.neighbours import touching_pairs
from kerasrdd.boxes.overlap import indexed_iou
from kerasrdd.data.images import pad_image
from kerasrdd.data.scene import Scene
from kerasrdd.data.windows import LARGEST_WINDOW, Window, window_around, windows
from kerasrdd.inference.decoding import Candidates, decode
from kerasrdd.record import Record

# From (1, H, W, 3) 8-bit RGB to logits (1, N, classes) and offsets (1, N, 5).
Network = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# In pixels after scaling.
SEAM_SLACK = 8  # two windows may place one object's centre a little differently
EDGE_MARGIN = 12  # a box that ends this near a window's edge may have been cut by it
LOOK_STEP = 128  # second looks come in few sizes, since a runtime prepares for each
COVERED = 0.7  # the share of a fragment that lies within its whole object's box


class View(NamedTuple):
    """A window of a scene at one scale, read and padded for the network."""

    window: Window
    scale: float
    pixels: np.ndarray


def plan(scene: Scene, scale: float, record: Record, anchors: Anchors) -> list[Window]:
    """Returns windows in which three quarters of an object as long as a tile are in view."""
    overlap = record.tile_size / 2 + 2 * SEAM_SLACK
    return windows(scene.shape, scale, overlap, anchors.size_multiple)


class Search:
    """Gathers a scene's candidates, in its own pixels.

    A window answers for the objects centred nearer to it than to another. A box that its edge
    may have cut is replaced by a neighbour's whole one, or by a second look centred on it.
    """

    def __init__(
        self, scene: Scene, network: Network, record: Record, anchors: Anchors, flips: bool
    ) -> None:
        self.scene, self.network, self.record, self.anchors = scene, network, record, anchors
        # Each is a step along x and y. Upright pictures have an up, so they are only mirrored.
        self.flips = [(1, 1), (-1, 1), (1, -1), (-1, -1)][
            : (2 if anchors.upright else 4) if flips else 1
        ]
        self.whole: list[Candidates] = []
        self.cut: dict[float, list[Candidates]] = {}

    def add(self, view: View) -> None:
        found = self._candidates(view)
        found = found.take(view.window.owns(found.boxes[:, :2], SEAM_SLACK / view.scale))
        cut = self._may_be_cut(found.boxes, view)
        self.whole.append(found.take(~cut))
        if cut.any():
            self.cut.setdefault(view.scale, []).append(found.take(cut))

    def finish(self) -> Candidates:
        for scale, parts in self.cut.items():
            fragments = Candidates.join(parts)
            boxes, scores, labels = fragments
            fragments = fragments.take(nms(boxes, scores, self.record.nms_threshold, labels))
            fragments = fragments.take(np.argsort(-fragments.boxes[:, 2:4].max(axis=1)))
            waiting = np.ones(len(fragments.boxes), bool)
            waiting[_covers(Candidates.join(self.whole), fragments)[1]] = False
            for index in np.flatnonzero(waiting):
                if waiting[index]:
                    again = self._look_at(fragments.boxes[index], scale)
                    covering, _ = _covers(again, fragments.take([index]), loosely=True)
                    self.whole.append(again.take(covering))
                    waiting[_covers(self.whole[-1], fragments)[1]] = False
        return Candidates.join(self.whole)

    def _look_at(self, box: np.ndarray, scale: float) -> Candidates:
        # A fragment that was answered for is at least half of its object.
        side = LOOK_STEP * np.ceil(3 * box[2:4].max() * scale / LOOK_STEP + 0.25)
        side = min(max(side, self.record.tile_size), LARGEST_WINDOW)
        window = window_around(box[:2], side / scale, self.scene.shape)
        return self._candidates(View(window, scale, self.scene.read(window, scale)))

    def _candidates(self, view: View) -> Candidates:
        parts: list[Candidates] = []
        # A window of nothing but no-data is skipped. Its first row usually shows that it has some.
        for steps in self.flips if view.pixels[0].any() or view.pixels.any() else ():
            image = np.ascontiguousarray(view.pixels[:: steps[1], :: steps[0]])
            image = pad_image(image, self.anchors.size_multiple)
            logits, offsets = self.network(image[None])
            part = decode(logits[0], offsets[0], self.anchors, image.shape, self.record.threshold)
            far = np.less(steps, 0) * view.pixels.shape[1::-1]
            part.boxes[:, :2] = (far + part.boxes[:, :2] * steps) / view.scale + view.window.origin
            part.boxes[:, 2:] *= 1 / view.scale, 1 / view.scale, steps[0] * steps[1]
            parts.append(part)
        return Candidates.join(parts)

    def _may_be_cut(self, boxes: np.ndarray, view: View) -> np.ndarray:
        start, margin = view.window.origin, EDGE_MARGIN / view.scale
        end, edges = start + view.window.shape[::-1], to_xyxy(boxes)
        before = (edges[:, :2] < start + margin) & (start > 0)
        after = (edges[:, 2:] > end - margin) & (end < self.scene.shape[::-1])
        return (before | after).any(axis=1)


def _covers(
    found: Candidates, fragments: Candidates, loosely: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the pairs in which a box stands for a fragment's object.

    It must hold most of the fragment, and be of its class and about as sure; or, `loosely`, hold
    half of it.
    """
    rows, cols = touching_pairs(to_xyxy(found.boxes), to_xyxy(fragments.boxes))
    if not loosely:
        alike = found.labels[rows] == fragments.labels[cols]
        alike &= found.scores[rows] > fragments.scores[cols] / 2
        rows, cols = rows[alike], cols[alike]
    iou = indexed_iou(found.boxes, rows, fragments.boxes, cols)
    area, own = found.boxes[rows, 2:4].prod(axis=1), fragments.boxes[cols, 2:4].prod(axis=1)
    held = iou * (area + own) / (1 + iou) > (0.5 if loosely else COVERED) * own
    held &= area < (4 if not loosely else 6) * own  # a far larger box is of something else
    return rows[held], cols[held]
