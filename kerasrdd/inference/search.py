"""Searches one scene, window by window, so that each object is found once and whole."""

from collections.abc import Callable, Iterator

import numpy as np

from kerasrdd.boxes import to_xyxy
from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.scored import ScoredBoxes, concatenate
from kerasrdd.imagery.windows import Window, largest_side, window_around, windows
from kerasrdd.inference.ahead import mapped_ahead
from kerasrdd.inference.decoding import thin
from kerasrdd.inference.merging import covered_shares, sizes_of
from kerasrdd.inference.region import Region
from kerasrdd.record import Record

# From windows and a scale to each window's boxes before NMS, in the scene's pixels.
Look = Callable[[list[Window], float], Iterator[ScoredBoxes]]

# In pixels after scaling.
EDGE_MARGIN = 12  # a box that ends this near a window's edge may have been cut by it
LOOK_STEP = 128  # second looks come in few sizes, since a runtime prepares for each
LOOK_LIMIT = 1024  # unless windows are larger
SCALES_AT_ONCE = 2
COVERED = 0.7  # the share of a fragment that lies within its whole object's box
SEAM_SLACK = 8  # two windows may place one object's centre a little differently


class SceneSearch:
    """Finds a scene's boxes at any scale, in its own pixels.

    A window answers for the objects centred nearer to it than to another. A box that its edge
    may have cut is replaced by a neighbour's whole one, or by a second look centred on it.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        look: Look,
        record: Record,
        anchors: Anchors,
        region: Region | None = None,
        most_candidates: int | None = None,
    ) -> None:
        self.shape = shape
        self.look = look
        self.record = record
        self.region = region
        self.most_candidates = most_candidates
        self.multiple = anchors.size_multiple
        self.largest_side = largest_side(anchors, len(record.classes), record.tile_size)
        self.searched: dict[float, ScoredBoxes] = {}

    def windows(self, scale: float) -> list[Window]:
        """They overlap so that three quarters of an object as long as a tile are in one."""
        tile_size = self.record.tile_size
        overlap = tile_size / 2 + 2 * SEAM_SLACK
        every = windows(self.shape, scale, overlap, self.multiple, self.largest_side)
        if self.region is None:
            return every
        return self.region.among(every, scale, tile_size, self.multiple)

    def whole(self, scale: float) -> ScoredBoxes:
        """Returns the boxes at this scale, after NMS. Asking again costs nothing."""
        if scale not in self.searched:
            uncut, fragments = [], []
            chosen = self.windows(scale)
            for window, found in zip(chosen, self.look(chosen, scale), strict=True):
                found = found[window.owns(found.boxes[:, :2], SEAM_SLACK / scale)]
                cut = self._may_be_cut(found.boxes, window, scale)
                uncut.append(found[~cut])
                fragments.append(found[cut])
            found = self._completed(concatenate(uncut), concatenate(fragments), scale)
            self.searched[scale] = thin(found.best(self.most_candidates), self.record)
        return self.searched[scale]

    def prepare(self, scales: list[float]) -> None:
        """Searches those of one window together, so that one's NMS overlaps another's network."""
        small = [s for s in scales if s not in self.searched and len(self.windows(s)) == 1]
        if len(small) > 1:
            with mapped_ahead(self.whole, sorted(small, reverse=True), SCALES_AT_ONCE) as searches:
                list(searches)

    def within(self, window: Window, scale: float) -> ScoredBoxes:
        """Returns one window's boxes, after NMS."""
        (found,) = self.look([window], scale)
        return thin(found, self.record)

    def _completed(self, uncut: ScoredBoxes, fragments: ScoredBoxes, scale: float) -> ScoredBoxes:
        """Adds a second look at each fragment that no whole box stands for."""
        if self.region is not None:
            fragments = fragments[self.region.is_near(fragments)]
        if not len(fragments):
            return uncut
        fragments = thin(fragments, self.record)
        fragments = fragments[np.argsort(-fragments.boxes[:, 2:4].max(axis=1))]
        waiting = np.ones(len(fragments.boxes), bool)
        waiting[_covers(uncut, fragments)[1]] = False
        indices = np.flatnonzero(waiting)
        around = [self._window_around(fragments.boxes[index], scale) for index in indices]
        parts = [uncut]
        for index, again in zip(indices, self.look(around, scale), strict=True):
            if waiting[index]:
                covering, _ = _covers(again, fragments[[index]], loosely=True)
                parts.append(again[covering])
                waiting[_covers(parts[-1], fragments)[1]] = False
        return concatenate(parts)

    def _window_around(self, box: np.ndarray, scale: float) -> Window:
        # A fragment that was answered for is at least half of its object.
        side = LOOK_STEP * np.ceil(3 * box[2:4].max() * scale / LOOK_STEP + 0.25)
        side = min(max(side, self.record.tile_size), max(self.largest_side, LOOK_LIMIT))
        return window_around(box[:2], side / scale, self.shape)

    def _may_be_cut(self, boxes: np.ndarray, window: Window, scale: float) -> np.ndarray:
        start, margin = window.origin, EDGE_MARGIN / scale
        end, edges = start + window.shape[::-1], to_xyxy(boxes)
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
