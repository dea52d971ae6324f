"""Searches one scene, window by window, so that each object is found once and whole."""

from collections.abc import Callable

import numpy as np

from kerasrdd.boxes import to_xyxy
from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.scored import ScoredBoxes, concatenate
from kerasrdd.imagery.images import pad_image
from kerasrdd.imagery.windows import Window, window_around
from kerasrdd.inference.decoding import decode, thin
from kerasrdd.inference.merging import covered_shares, sizes_of
from kerasrdd.inference.reading import SEAM_SLACK, SceneReader, View
from kerasrdd.record import Record

# From (1, H, W, bands) bytes to logits (1, N, classes) and offsets (1, N, 5).
Network = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# In pixels after scaling.
EDGE_MARGIN = 12  # a box that ends this near a window's edge may have been cut by it
LOOK_STEP = 128  # second looks come in few sizes, since a runtime prepares for each
LOOK_LIMIT = 1024  # unless windows are larger
COVERED = 0.7  # the share of a fragment that lies within its whole object's box
# Each is a step along x and y. Upright pictures have an up, so they are only mirrored.
UNFLIPPED, MIRRORED, UPSIDE_DOWN = [(1, 1)], [(-1, 1)], [(1, -1), (-1, -1)]


class SceneSearch:
    """Finds a scene's boxes at any scale, in its own pixels.

    A window answers for the objects centred nearer to it than to another. A box that its edge
    may have cut is replaced by a neighbour's whole one, or by a second look centred on it.
    """

    def __init__(
        self,
        reader: SceneReader,
        network: Network,
        record: Record,
        anchors: Anchors,
        flips: bool,
        most_candidates: int | None,
    ) -> None:
        self.reader, self.network, self.record, self.anchors = reader, network, record, anchors
        self.shape, self.most_candidates = reader.scene.shape, most_candidates
        self.flips = UNFLIPPED
        if flips:
            self.flips = UNFLIPPED + MIRRORED + ([] if anchors.upright else UPSIDE_DOWN)
        self.searched: dict[float, ScoredBoxes] = {}

    def whole(self, scale: float) -> ScoredBoxes:
        """Returns the boxes at this scale, after NMS. Asking again costs nothing."""
        if scale not in self.searched:
            uncut, fragments = [], []
            for view in self.reader.views(scale):
                found = self._candidates(view)
                found = found[view.window.owns(found.boxes[:, :2], SEAM_SLACK / scale)]
                cut = self._may_be_cut(found.boxes, view)
                uncut.append(found[~cut])
                fragments.append(found[cut])
            found = self._completed(concatenate(uncut), concatenate(fragments), scale)
            self.searched[scale] = thin(found.best(self.most_candidates), self.record)
        return self.searched[scale]

    def within(self, window: Window, scale: float) -> ScoredBoxes:
        """Returns one window's boxes, after NMS."""
        return thin(self._candidates(self.reader.view(window, scale)), self.record)

    def _completed(self, uncut: ScoredBoxes, fragments: ScoredBoxes, scale: float) -> ScoredBoxes:
        """Adds a second look at each fragment that no whole box stands for."""
        if self.reader.region is not None:
            fragments = fragments[self.reader.region.is_near(fragments)]
        if not len(fragments):
            return uncut
        fragments = thin(fragments, self.record)
        fragments = fragments[np.argsort(-fragments.boxes[:, 2:4].max(axis=1))]
        waiting = np.ones(len(fragments.boxes), bool)
        waiting[_covers(uncut, fragments)[1]] = False
        parts = [uncut]
        for index in np.flatnonzero(waiting):
            if waiting[index]:
                again = self._look_at(fragments.boxes[index], scale)
                covering, _ = _covers(again, fragments[[index]], loosely=True)
                parts.append(again[covering])
                waiting[_covers(parts[-1], fragments)[1]] = False
        return concatenate(parts)

    def _look_at(self, box: np.ndarray, scale: float) -> ScoredBoxes:
        # A fragment that was answered for is at least half of its object.
        side = LOOK_STEP * np.ceil(3 * box[2:4].max() * scale / LOOK_STEP + 0.25)
        side = min(max(side, self.record.tile_size), max(self.reader.largest_side, LOOK_LIMIT))
        window = window_around(box[:2], side / scale, self.shape)
        return self._candidates(self.reader.view(window, scale))

    def _candidates(self, view: View) -> ScoredBoxes:
        parts: list[ScoredBoxes] = []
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
        return concatenate(parts)

    def _may_be_cut(self, boxes: np.ndarray, view: View) -> np.ndarray:
        start, margin = view.window.origin, EDGE_MARGIN / view.scale
        end, edges = start + view.window.shape[::-1], to_xyxy(boxes)
        before = (edges[:, :2] < start + margin) & (start > 0)
        after = (edges[:, 2:] > end - margin) & (end < self.shape[::-1])
        return (before | after).any(axis=1)


def _covers(
    found: ScoredBoxes, fragments: ScoredBoxes, loosely: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the pairs in which a box stands for a fragment's object.

    It must hold most of the fragment, and be of its class and about as sure; or, `loosely`, hold
    half of it.
    """
    rows, cols, shares = covered_shares(found, fragments)
    growth = (sizes_of(found)[rows] / sizes_of(fragments)[cols]) ** 2
    # A far larger box is of something else.
    if loosely:
        held = (shares > 0.5) & (growth < 6)
    else:
        held = (shares > COVERED) & (growth < 4)
        held &= found.labels[rows] == fragments.labels[cols]
        held &= found.scores[rows] > fragments.scores[cols] / 2
    return rows[held], cols[held]
