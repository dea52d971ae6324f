"""Keeps one scene's search to an area: which windows are read, and which boxes count."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from kerasrdd.boxes.scored import ScoredBoxes, concatenate
from kerasrdd.imagery.windows import Span, Window
from kerasrdd.inference.scales import Searcher

LARGEST_UNTRIMMED = 4096**2  # source pixels; a coarse scale's window may hold the whole scene
RIVAL_REACH = 32  # pixels after scaling; boxes centred this near the area compete with those in it


class Region:
    """Shapely's polygons, in a scene's pixels. An object is in it if its centre is."""

    def __init__(self, shape: Any) -> None:
        import shapely  # only a search with an area pays for loading it

        self.shape, self.shapely = shape, shapely
        shapely.prepare(shape)
        self.low = np.floor(shape.bounds[:2]).astype(int)
        self.high = np.ceil(shape.bounds[2:]).astype(int)

    def holds(self, found: ScoredBoxes) -> np.ndarray:
        return self.shapely.intersects_xy(self.shape, *found.boxes[:, :2].T)

    def is_near(self, found: ScoredBoxes) -> np.ndarray:
        """Returns which boxes may be fragments of an object in it."""
        centres, lengths = self.shapely.points(found.boxes[:, :2]), found.boxes[:, 2:4].max(axis=1)
        return self.shapely.dwithin(self.shape, centres, lengths)

    def part_in(self, window: Window, reach: float = 0.0) -> Any:
        """Returns the part of it that is within `reach` of what a window answers for."""
        left, right = _answered(window.cols)
        top, bottom = _answered(window.rows)
        return self.shape & self.shapely.box(
            left - reach, top - reach, right + reach, bottom + reach
        )

    def among(self, windows: list[Window], scale: float, tile: int, multiple: int) -> list[Window]:
        """Returns the windows that answer for a part of it.

        They are those of a whole search, and so give the same boxes. Only one that would read
        much of a large scene is cut down, to that part with half of a `tile` around it.
        """
        chosen = []
        for window in windows:
            part = self.part_in(window, RIVAL_REACH / scale)
            if part.is_empty:
                continue
            if math.prod(window.shape) > LARGEST_UNTRIMMED:
                left, top, right, bottom = part.bounds
                margin = min(tile / 2 / scale, max(*(self.high - self.low) / 2, tile))
                window = Window(
                    _trimmed(window.rows, top - margin, bottom + margin, multiple / scale),
                    _trimmed(window.cols, left - margin, right + margin, multiple / scale),
                )
            chosen.append(window)
        return chosen


class RegionSearcher:
    """Shows a region's envelope as a whole scene, so that it alone decides the scales."""

    def __init__(self, searcher: Searcher, region: Region) -> None:
        self.searcher, self.region = searcher, region
        width, height = (region.high - region.low).tolist()
        self.shape = height, width

    def whole(self, scale: float) -> ScoredBoxes:
        return self._own(self.searcher.whole(scale))

    def within(self, window: Window, scale: float) -> ScoredBoxes:
        left, top = self.region.low.tolist()
        window = Window(_moved(window.rows, top), _moved(window.cols, left))
        if self.region.part_in(window).is_empty:
            return concatenate([])
        return self._own(self.searcher.within(window, scale))

    def _own(self, found: ScoredBoxes) -> ScoredBoxes:
        found = found[self.region.holds(found)]
        return replace(found, boxes=found.boxes - [*self.region.low, 0, 0, 0])


def _answered(span: Span) -> tuple[float, float]:
    return max(span.lowest, span.pixels.start), min(span.highest, span.pixels.stop)


def _trimmed(span: Span, low: float, high: float, step: float) -> Span:
    """Cuts by whole steps, so that the network's cells fall on the same pixels."""
    start, stop = span.pixels.start, span.pixels.stop
    first = start + round(step * max(math.floor((low - start) / step), 0))
    last = start + round(step * math.ceil((high - start) / step))
    return span._replace(pixels=slice(first, min(last, stop)))


def _moved(span: Span, offset: int) -> Span:
    return Span(slice(span.pixels.start + offset, span.pixels.stop + offset))
