"""Finds the values that fill an image where it has no data, declared or not."""

from typing import NamedTuple

import cv2
import numpy as np

from kerasrdd.imagery.pixels import STRETCH_PERCENTILES, Block, some_values

SOLID_SIDE = 48  # pixels; a saturated object seldom holds a square of this side
MARGIN = 2 * SOLID_SIDE  # what is read around a window, to see the areas that reach into it
USUAL_FILLS = (999, 9999, 99999, 999999, 2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1)
LEAST_HUGE_FILL = 1e19  # 1e20, NetCDF's 9.97e36 and float32's largest are all in use
MOST_FILLS = 3  # that are undeclared and negative; a mosaic may have inherited several

Edges = tuple[bool, bool, bool, bool]  # whether a block's top, bottom, left, right are its image's


class Fill(NamedTuple):
    """A value that means no data; if data takes that value too, only in its solid areas."""

    value: float
    solid_only: bool


class Patch(NamedTuple):
    """A block that was sampled from an image."""

    block: Block
    edges: Edges


def without_fills(block: Block, fills: list[Fill], edges: Edges, step: int = 1) -> Block:
    """Marks a block's fills as no-data. `step` is the factor that the block was shrunk by."""
    for fill in fills:
        if fill.solid_only:
            side = max(SOLID_SIDE // step, 2)
            block = block.without(_solid_areas(block, fill.value, edges, side)[..., None])
        else:
            block = block.without(_equal(block.values, fill.value))
    return block


def find_fills(patches: list[Patch], corners: np.ndarray, declared: float | None) -> list[Fill]:
    """Returns the fills of a 16-bit or float image.

    Args:
        patches: A sample of the image, which includes its corners.
        corners: (4, bands) the values of its corner pixels.
        declared: The no-data value that its file states.
    """
    values = some_values([patch.block for patch in patches])
    values = values[values != 0]
    found = []
    if declared:
        found.append(declared)
        values = values[values != declared]
    for _ in range(MOST_FILLS):
        if len(values) and _is_low_fill(values, patches):
            found.append(float(values.min()))
            values = values[values > values.min()]
    if len(values) and _is_high_fill(values, patches, corners):
        found.append(float(values.max()))
        values = values[values < values.max()]
    # Among signed values, such as decibels, zero is a value like any other.
    zero = Fill(0, solid_only=bool((values < 0).any()))
    return [zero, *(Fill(value, _may_be_saturation(value, values)) for value in found)]


def _is_low_fill(values: np.ndarray, patches: list[Patch]) -> bool:
    lowest = values.min()
    rest = values[values > lowest]
    if lowest >= 0 or not len(rest):
        return False
    low, high = np.percentile(rest, STRETCH_PERCENTILES)
    alone = rest.min() >= 0 or low - lowest > 2 * (high - low)
    return bool(alone) or any(_solid_areas(p.block, lowest, p.edges).any() for p in patches)


def _is_high_fill(values: np.ndarray, patches: list[Patch], corners: np.ndarray) -> bool:
    """Objects are bright too, so a high value needs more against it than a negative one."""
    highest = values.max()
    if highest >= LEAST_HUGE_FILL:
        return True
    rest = values[values < highest]
    if not len(rest):
        return False
    low, high = np.percentile(rest, STRETCH_PERCENTILES)
    apart = highest - high > high - low > 0
    frames_the_image = (corners == highest).all(axis=1).sum() >= 2
    if apart and frames_the_image:
        return True
    return highest in USUAL_FILLS and _has_sharp_areas(highest, patches)


def _has_sharp_areas(value: float, patches: list[Patch]) -> bool:
    """A collar ends at once, where a saturated cloud or sky fades into its surroundings."""
    beside = []
    for block, edges in patches:
        areas = _solid_areas(block, value, edges)
        grown = cv2.dilate(areas.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        beside.append(block.values[grown & ~areas].ravel())
    neighbours = np.concatenate(beside)
    return bool(len(neighbours) and np.median(neighbours) < 0.75 * value)


def _may_be_saturation(value: float, data: np.ndarray) -> bool:
    return bool(value > 0 and len(data) and data.max() > value / 2)


def _equal(values: np.ndarray, value: float) -> np.ndarray:
    with np.errstate(over="ignore"):  # a float64 fill may not fit the pixels' type
        return values == float(value)


def _solid_areas(block: Block, value: float, edges: Edges, side: int = SOLID_SIDE) -> np.ndarray:
    """Returns (H, W): the areas of `value` that hold a square, or a run along the image's edge."""
    bands = np.moveaxis(_equal(block.values, value), -1, 0)
    filled = np.logical_and.reduce(list(bands)).view(np.uint8)
    cores = _eroded(filled, side)
    lines = (np.s_[:1, :], np.s_[-1:, :], np.s_[:, :1], np.s_[:, -1:])
    for line, is_edge in zip(lines, edges, strict=True):
        if is_edge:
            cores[line] |= _eroded(filled[line], side)
    if not cores.any():
        return cores.view(bool)
    count, areas = cv2.connectedComponents(filled)
    solid = np.zeros(count, bool)
    solid[areas[cores.view(bool)]] = True
    return solid[areas]


def _eroded(mask: np.ndarray, side: int) -> np.ndarray:
    kernel = np.ones(np.minimum(mask.shape, side), np.uint8)
    return cv2.erode(mask, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
