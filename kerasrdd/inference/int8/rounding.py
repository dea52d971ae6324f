"""Chooses the whole numbers that stand for a convolution's input and its kernel."""

from typing import NamedTuple

import numpy as np

from kerasrdd.inference.int8.calibration import Levels

STEPS = 255
HEADROOM = 1.15  # clipping an unseen image's peaks costs more than slightly coarser steps
LEAST_SPAN = 1 / 16  # of a busy channel's, since a quiet one may wake on other imagery
# A CPU without VNNI adds pairs of products in 16 bits, which kernels of 7 bits can't overflow.
# So one check holds for every x86 CPU. Depthwise products are never paired.
LARGEST_WEIGHT, LARGEST_DEPTHWISE_WEIGHT = 63, 127


class Grid(NamedTuple):
    """A channel's value is its offset, plus its step times one of `STEPS + 1` whole numbers.

    The least of those is `-zero`. Padding takes the number 0, and so the offset's value.
    """

    steps: np.ndarray
    zero: int
    offsets: np.ndarray


class RoundedKernel(NamedTuple):
    """An output is `scales` times the sum of `numbers` times the input's own, plus `shifts`."""

    numbers: np.ndarray
    scales: np.ndarray
    shifts: np.ndarray


def grid_for(levels: Levels, depthwise: bool) -> Grid:
    """Gives each channel its own step, and all of them one zero, which is what CPUs run fast."""
    lowest = HEADROOM * np.minimum(levels.lowest, 0)
    highest = HEADROOM * np.maximum(levels.highest, 0)
    spans = highest - lowest
    spans = np.maximum(spans, max(LEAST_SPAN * np.percentile(spans, 90), 1e-12))
    if not depthwise:
        # A finer step makes that channel's weights smaller, and so coarser. This splits the loss.
        spans = np.sqrt(spans * spans.max())
    if not lowest.any():
        return Grid(spans / STEPS, 0, np.zeros_like(spans))
    zeros = np.arange(1, STEPS)[:, None]
    needed = np.maximum(highest / (STEPS - zeros), -lowest / zeros)
    steps = np.maximum(needed, spans / STEPS)
    best = int(np.log(steps).sum(axis=1).argmin())
    return Grid(steps[best], best + 1, np.zeros_like(spans))


def pixel_grid(levels: Levels) -> Grid:
    """Returns the grid that normalised pixels lie on, so that a dark image loses nothing."""
    steps = np.maximum(levels.highest - levels.lowest, 1e-12) / STEPS
    zero = int(np.clip(np.mean(-levels.lowest / steps).round(), 0, STEPS))
    return Grid(steps, zero, levels.lowest + zero * steps)


def round_kernel(kernel: np.ndarray, grid: Grid, mean: np.ndarray) -> RoundedKernel:
    """Returns a kernel for inputs on `grid`, as (outputs, inputs, H, W), exact at their `mean`."""
    depthwise = kernel.ndim == 5
    by_input = np.stack([grid.steps, (mean - grid.offsets) / grid.steps, mean])
    if depthwise:
        by_input = by_input.repeat(kernel.shape[1], axis=1)[..., None]
        kernel = kernel.reshape(-1, *kernel.shape[2:])
    steps, mean_numbers, mean = by_input[..., None, None]
    largest = LARGEST_DEPTHWISE_WEIGHT if depthwise else LARGEST_WEIGHT
    exact = kernel * steps
    scales = np.abs(exact).max(axis=(1, 2, 3), keepdims=True).clip(1e-30) / largest
    numbers = _rounded_keeping_sums(exact / scales).clip(-largest, largest)
    shifts = (kernel * mean - numbers * scales * mean_numbers).sum(axis=(1, 2, 3))
    return RoundedKernel(numbers.astype(np.int8), scales.ravel(), shifts)


def _rounded_keeping_sums(kernel: np.ndarray) -> np.ndarray:
    """Neighbouring pixels are alike, so errors that cancel over a kernel's area do little harm."""
    exact = kernel.reshape(-1, kernel.shape[2] * kernel.shape[3])
    rounded = exact.round()
    if exact.shape[1] > 1:
        errors = rounded - exact
        excess = errors.sum(axis=1, keepdims=True).round()
        ranks = np.argsort(np.argsort(-errors * np.sign(excess), axis=1), axis=1)
        rounded -= np.sign(excess) * (ranks < np.abs(excess))
    return rounded.reshape(kernel.shape)
