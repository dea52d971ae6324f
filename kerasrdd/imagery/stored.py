"""What files and arrays share: the way from stored values to the pixels that a model sees."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from kerasrdd.imagery.nodata import MARGIN, Edges, Fill, Patch, find_fills, without_fills
from kerasrdd.imagery.pixels import MEASURED_VALUES, Block, colours_of, some_values
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.units import (
    Decibels,
    Levels,
    Rendering,
    choose_rendering,
    in_one_unit,
    look_like_decibels,
)
from kerasrdd.record import RGB, Stretch, band_ranges

PATCH, LEAST_PATCHES, MOST_PATCHES = 256, 64, 256
MOST_FLAT_PATCHES = 4

Place = tuple[slice, slice]  # rows and columns


class Survey(NamedTuple):
    """What a sample of a 16-bit or float image shows, which then holds for every window.

    The other lists have an entry for each group of bands.
    """

    places: list[Place]
    fills: list[list[Fill]]
    levels: list[Levels | None]
    in_decibels: list[bool]


class StoredScene(Scene):
    """A scene that is read from values of any depth, by one rule.

    Attributes:
        nodata: The value that its file declares to be no-data.
        units: What its file declares of each band that is read, if anything.
    """

    nodata: float | None = None
    units: Sequence[Decibels] = ()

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
        ranges = [rendering.stretch for rendering in self._renderings]
        if len(ranges) == 1:
            return ranges[0]
        return tuple(stretch or (0.0, 1.0) for stretch in ranges)

    def load(self) -> Scene:
        _ = self._renderings
        return self

    def deep_values(self) -> list[np.ndarray]:
        if self.eight_bit:
            return []
        return list(map(some_values, self._data_at(self._survey.places, self._fills)))

    def _pixels(self, rows: slice, cols: slice, step: int = 1) -> np.ndarray:
        pairs = zip(self._renderings, self._data(rows, cols, self._fills, step), strict=True)
        groups = [rendering.to_bytes(block) for rendering, block in pairs]
        pixels = groups[0] if len(groups) == 1 else np.dstack(groups)
        return colours_of(pixels) if self.channels == RGB else pixels

    @property
    def _groups(self) -> list[slice]:
        """The bands that share a stretch. Colours do, which keeps their balance."""
        if self.channels == RGB or self.eight_bit:
            return [slice(None)]
        return [slice(index, index + 1) for index in range(self.channels)]

    def _unit(self, group: int) -> Decibels:
        return self.units[group] if self.units else Decibels()

    @cached_property
    def _renderings(self) -> list[Rendering]:
        if self.eight_bit:
            return [Rendering()]
        survey = self._survey
        learned = band_ranges(self.given_stretch, len(self._groups))
        renderings = [Rendering(stretch) for stretch in learned]
        for group, levels in enumerate(survey.levels):
            if levels is not None:
                decibels = self._unit(group) if survey.in_decibels[group] else None
                renderings[group] = choose_rendering(levels, decibels, learned[group])
        return in_one_unit(renderings, learned)

    @property
    def _fills(self) -> list[list[Fill]]:
        if not self.eight_bit:
            return self._survey.fills
        # Eight bits have no value to spare, so data takes the no-data value too.
        return [[Fill(self.nodata, solid_only=True)] if self.nodata else []]

    def _data(
        self, rows: slice, cols: slice, fills: list[list[Fill]], step: int = 1
    ) -> list[Block]:
        """Returns a block for each group of bands, with its fills marked as no-data."""
        margin = MARGIN // step if any(fill.solid_only for fill in chain(*fills)) else 0
        wider_rows, own_rows = _widened(rows, margin, step, self.shape[0])
        wider_cols, own_cols = _widened(cols, margin, step, self.shape[1])
        block = self._block(wider_rows, wider_cols, step)
        edges = self._edges(wider_rows, wider_cols, step)
        return [
            without_fills(block.of_bands(group), own_fills, edges, step).cut(own_rows, own_cols)
            for group, own_fills in zip(self._groups, fills, strict=True)
        ]

    def _data_at(self, places: list[Place], fills: list[list[Fill]]) -> list[list[Block]]:
        """Returns, for each group of bands, its block at each place."""
        by_place = [self._data(*place, fills) for place in places]
        return [[blocks[group] for blocks in by_place] for group in range(len(fills))]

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
        pixels = [self._block(slice(r, r + 1), slice(c, c + 1)).values[0, 0] for r, c in corners]
        corner_values = np.array(pixels, np.float64)
        fills = []
        for bands in self._groups:
            patches = [Patch(block.of_bands(bands), self._edges(*place)) for place, block in sample]
            fills.append(find_fills(patches, corner_values[:, bands], self.nodata))

        survey = Survey(places, fills, [], [])
        for group, blocks in enumerate(self._data_at(places, fills)):
            levels, unit = Levels.of(blocks), self._unit(group)
            survey.levels.append(levels)
            survey.in_decibels.append(
                levels is not None and (unit.declared or look_like_decibels(blocks, levels, unit))
            )
        return survey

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
