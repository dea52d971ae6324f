"""Brings a 16-bit or float image, whatever its units, to the look that a model learned."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from kerasrdd.imagery.pixels import Block, measure_stretch, some_values, to_bytes
from kerasrdd.record import Range

LOWEST_DECIBELS, HIGHEST_DECIBELS = -120, 100
# Calibrated backscatter lies mostly below this, and a normalised picture's values above it.
BACKSCATTER_DECIBELS = -3
LEAST_SPECKLE_DECIBELS = 3
# Speckle's dark tail over its bright one: 1.3 to 2.4 in decibels, and up to 1.1 in other images.
LEAST_SPECKLE_SKEW = 1.25
FULL_SCALES = (100, 255, 1000, 4095, 10_000, 65_535)  # what a value of 1 is often stored as
FULL_SCALE_TOLERANCE = 1.5


class Levels(NamedTuple):
    """An image's 0.1, 50, 90 and 99.9 percentiles."""

    low: float
    median: float
    bright: float
    high: float

    @classmethod
    def of(cls, blocks: list[Block]) -> Levels | None:
        values = some_values(blocks)
        stretch = measure_stretch(values)
        if stretch is None:
            return None
        median, bright = np.percentile(values, [50, 90]).tolist()
        return cls(stretch[0], median, bright, stretch[1])


class Decibels(NamedTuple):
    """How stored values become decibels, and whether their file says that they do."""

    scale: float = 1.0
    offset: float = 0.0
    declared: bool = False

    def to_amplitude(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return 10 ** ((values.astype(np.float32) * self.scale + self.offset) / 20)


class Rendering(NamedTuple):
    """A change of units, if one is needed, and then the values that become 0 and 255."""

    stretch: Range | None = None
    convert: Callable[[np.ndarray], np.ndarray] | None = None

    def to_bytes(self, block: Block) -> np.ndarray:
        if self.convert:
            block = Block(self.convert(block.values), block.missing)
        return to_bytes(block, self.stretch)


def look_like_decibels(blocks: list[Block], levels: Levels, unit: Decibels) -> bool:
    """Tells radar in decibels by its values, since its files seldom say."""
    low, median, _, high = (level * unit.scale + unit.offset for level in levels)
    if low < LOWEST_DECIBELS or high > HIGHEST_DECIBELS:
        return False
    if median < BACKSCATTER_DECIBELS:
        return True
    if blocks[0].values.dtype.kind != "f":
        return False
    dark, bright = (tail * unit.scale for tail in _grain_tails(blocks))
    return dark + bright > LEAST_SPECKLE_DECIBELS and dark > LEAST_SPECKLE_SKEW * bright > 0


def choose_rendering(levels: Levels, decibels: Decibels | None, learned: Range | None) -> Rendering:
    """Returns how to show an image to a model that `learned` on a stretch, or on 8-bit images."""
    if decibels and not (learned and _suits_decibels(learned, levels, decibels)):
        amplitudes = Levels(*decibels.to_amplitude(np.array(levels)).tolist())
        return Rendering(_fitted(learned, amplitudes), decibels.to_amplitude)
    if not decibels and learned and _is_backscatter(learned) and levels.low > 0:
        low, *_, high = _to_decibels(np.array(levels)).tolist()
        return Rendering((low, high), _to_decibels)
    return Rendering(_fitted(learned, levels))


def in_one_unit(renderings: list[Rendering], learned: list[Range | None]) -> list[Rendering]:
    """Returns every band's learned stretch, unless most of the bands are in other units.

    A single band that is far from its stretch is data, as flat ground is in a band of heights.
    """
    as_learned = [Rendering(stretch) for stretch in learned]
    changed = sum(own != usual for own, usual in zip(renderings, as_learned, strict=True))
    return renderings if None in learned or changed > len(learned) / 2 else as_learned


def _grain_tails(blocks: list[Block]) -> Range:
    """Returns how far pixels fall below the mean of their neighbours, and how far above it."""
    grains, around = [], (9, 9)
    for block in blocks:
        present = block.present()[..., 0]
        band = np.where(present, block.values[..., 0], 0).astype(np.float32)
        inner = cv2.erode(present.astype(np.uint8), np.ones(around, np.uint8)) > 0
        grains.append((band - cv2.blur(band, around))[inner])
    grain = np.concatenate(grains)
    if not len(grain):
        return 0.0, 0.0
    low, middle, high = np.percentile(grain, [5, 50, 95]).tolist()
    return middle - low, high - middle


def _to_decibels(amplitudes: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 20 * np.log10(amplitudes.astype(np.float32))


def _is_backscatter(stretch: Range) -> bool:
    low, high = stretch
    return low > LOWEST_DECIBELS and (low + high) / 2 < BACKSCATTER_DECIBELS


def _suits_decibels(learned: Range, levels: Levels, unit: Decibels) -> bool:
    """Whether a model's stretch was measured on decibels like these."""
    low, high = learned
    possible = high * unit.scale + unit.offset <= HIGHEST_DECIBELS
    return possible and (_is_backscatter(learned) or low <= levels.median <= high)


def _fitted(learned: Range | None, levels: Levels) -> Range:
    """Returns a model's stretch in an image's units; or the image's own, if they are unknown."""
    if learned is None:
        return levels.low, levels.high
    if not _in_other_units(learned, levels):
        return learned
    low, high = learned
    if high > 0 and levels.high > 0:
        factors = [*FULL_SCALES, *(1 / scale for scale in FULL_SCALES)]
        misfits = {factor: abs(math.log(levels.high * factor / high)) for factor in factors}
        factor = min(factors, key=misfits.__getitem__)
        if misfits[factor] < math.log(FULL_SCALE_TOLERANCE) and low < levels.median * factor:
            return low / factor, high / factor
    return levels.low, levels.high


def _in_other_units(learned: Range, levels: Levels) -> bool:
    """Whether a stretch would leave nothing to see. A chip of open sea is only dark."""
    low, high = learned
    all_black = levels.high < low - abs(low) / 2
    fractions_for_counts = levels.high <= 10 and high >= max(100, 30 * levels.high)
    mostly_white = levels.median > high
    far_brighter = levels.bright > high and levels.high > 12 * high > 0
    return all_black or fractions_for_counts or mostly_white or far_brighter
