"""What files and arrays share: the way from stored values to the pixels that a model sees."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from kerasrdd.imagery.nodata import MARGIN, Edges, Fill, Patch, find_fills, without_fills
from kerasrdd.imagery.pixels import MEASURED_VALUES, Block, some_values
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.units import Decibels, Levels, Rendering, choose_rendering, look_like_decibels
from kerasrdd.record import Stretch

PATCH, LEAST_PATCHES, MOST_PATCHES = 256, 64, 256
MOST_FLAT_PATCHES = 4

Place = tuple[slice, slice]  # rows and columns


class Survey(NamedTuple):
    """What a sample of a 16-bit or float image shows, which then holds for every window."""

    places: list[Place]
    fills: list[Fill]
    levels: Levels | None
    in_decibels: bool


class StoredScene(Scene):
    """A scene that is read from values of any depth, by one rule.

    Attributes:
        nodata: The value that its file declares to be no-data.
        unit: The scale and offset that its file declares.
        says_decibels: Whether its file declares that these give decibels.
    """

    nodata: float | None = None
    unit = Decibels()
    says_decibels = False

    @property
    @abstractmethod
    def eight_bit(self) -> bool:
        """Whether its values are shown as they are, with no stretch."""

    @abstractmethod
    def _block(self, rows: slice, cols: slice, step: int = 1) -> Block:
        """Returns values, shrunk by `step`, and what a mask or an alpha band hides of them."""

    @abstractmethod
    def _version(self) -> Hashable | None:
        """Returns what changes whenever the values do, if there is such a thing."""

    @property
    def stretch(self) -> Stretch:
        """The values that become 0 and 255, after any change of units."""
        return self._rendering.stretch

    def load(self) -> Scene:
        _ = self._rendering
        return self

    def deep_values(self) -> np.ndarray:
        if self.eight_bit:
            return np.zeros(0)
        return some_values([self._data(*place, self._fills) for place in self._survey.places])

    def _rgb(self, rows: slice, cols: slice, step: int = 1) -> np.ndarray:
        return self._rendering.to_rgb(self._data(rows, cols, self._fills, step))

    @cached_property
    def _rendering(self) -> Rendering:
        if self.eight_bit or self._survey.levels is None:
            return Rendering(self.given_stretch)
        decibels = self.unit if self._survey.in_decibels else None
        return choose_rendering(self._survey.levels, decibels, self.given_stretch)

    @property
    def _fills(self) -> list[Fill]:
        if not self.eight_bit:
            return self._survey.fills
        # Eight bits have no value to spare, so data takes the no-data value too.
        return [Fill(self.nodata, solid_only=True)] if self.nodata else []

    def _data(self, rows: slice, cols: slice, fills: list[Fill], step: int = 1) -> Block:
        margin = MARGIN // step if any(fill.solid_only for fill in fills) else 0
        wider_rows, own_rows = _widened(rows, margin, step, self.shape[0])
        wider_cols, own_cols = _widened(cols, margin, step, self.shape[1])
        block = self._block(wider_rows, wider_cols, step)
        edges = self._edges(wider_rows, wider_cols, step)
        return without_fills(block, fills, edges, step).cut(own_rows, own_cols)

    def _edges(self, rows: slice, cols: slice, step: int = 1) -> Edges:
        height, width = self.shape
        top, bottom = rows.start < step, rows.stop > height - step
        left, right = cols.start < step, cols.stop > width - step
        return top, bottom, left, right

    @cached_property
    def _survey(self) -> Survey:
        version = self._version()
        surveys = _surveys_of(version) if version else []
        if not surveys:
            surveys.append(self._new_survey())
        return surveys[0]

    def _new_survey(self) -> Survey:
        sample = list(self._sample())
        places = [place for place, _ in sample]
        height, width = self.shape
        corners = list(product((0, height - 1), (0, width - 1)))
        corner_places = [self._patch_at(row // PATCH, col // PATCH) for row, col in corners]
        sample += [(at, self._block(*at)) for at in corner_places if at not in places]
        patches = [Patch(block, self._edges(*place)) for place, block in sample]
        pixels = [self._block(slice(r, r + 1), slice(c, c + 1)).values[0, 0] for r, c in corners]
        fills = find_fills(patches, np.array(pixels, np.float64), self.nodata)

        blocks = [self._data(*place, fills) for place in places]
        levels = Levels.of(blocks)
        if levels is None:
            return Survey(places, fills, None, False)
        in_decibels = self.says_decibels or look_like_decibels(blocks, levels, self.unit)
        return Survey(places, fills, levels, in_decibels)

    def _sample(self) -> Iterator[tuple[Place, Block]]:
        """Yields patches in a fixed random order, until they hold enough data."""
        rows, cols = (math.ceil(side / PATCH) for side in self.shape)
        varied = flat = total = 0
        for number in np.random.default_rng(0).permutation(rows * cols).tolist():
            place = self._patch_at(*divmod(number, cols))
            block = self._block(*place)
            values = block.data()
            values = values[values != 0]
            if not len(values):
                continue
            if values.min() == values.max():  # perhaps a fill, which must not crowd out the data
                flat += 1
                if flat <= MOST_FLAT_PATCHES:
                    yield place, block
                continue
            yield place, block
            varied += 1
            total += len(values)
            if varied >= MOST_PATCHES or (varied >= LEAST_PATCHES and total >= MEASURED_VALUES):
                return

    def _patch_at(self, row: int, col: int) -> Place:
        height, width = self.shape
        top, left = row * PATCH, col * PATCH
        return slice(top, min(top + PATCH, height)), slice(left, min(left + PATCH, width))


@lru_cache(maxsize=4096)
def _surveys_of(version: Hashable) -> list[Survey]:
    """Returns the list that keeps a file's survey, since training opens a file for each window."""
    return []


def _widened(span: slice, margin: int, step: int, length: int) -> tuple[slice, slice]:
    """Returns a span with up to `margin` steps more at each end, and its own steps within that."""
    before = min(margin, span.start // step)
    after = min(margin, (length - span.stop) // step)
    wider = slice(span.start - before * step, span.stop + after * step)
    return wider, slice(before, before + (span.stop - span.start) // step)
