"""Limits the sizes that a network sees, for a runtime that takes seconds to compile for each."""

import math

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.inference.networks import Network, RawOutputs

SMALLEST_SIDE, GAP = 512, 32


def in_few_sizes(network: Network, anchors: Anchors) -> Network:
    """Returns `network`, run on squares whose side is a power of two."""

    def run(images: np.ndarray) -> RawOutputs:
        _, height, width, _ = images.shape
        side = max(2 ** math.ceil(math.log2(max(height, width))), SMALLEST_SIDE)
        # Attention and group norms average the whole map, so it is filled with more of the same.
        gaps = [(0, min(GAP, side - length)) for length in (height, width)]
        images = np.pad(images, [(0, 0), *gaps, (0, 0)])
        rest = [(0, side - length) for length in images.shape[1:3]]
        square = np.pad(images, [(0, 0), *rest, (0, 0)], "symmetric")
        logits, offsets, numbers = RawOutputs(*network(square))
        own_numbers = _numbers_within(anchors, side, height, width)
        own_numbers = own_numbers if numbers is None else own_numbers[numbers]
        kept = own_numbers >= 0
        return RawOutputs(logits[:, kept], offsets[:, kept], own_numbers[kept])

    return run


def _numbers_within(anchors: Anchors, side: int, height: int, width: int) -> np.ndarray:
    """Returns the number that each anchor of the square has in the image at its corner, or -1."""
    inside = []
    for stride, rows, cols, _ in anchors.levels(side, side):
        level = np.zeros((rows, cols, len(anchors.shapes)), bool)
        level[: height // stride, : width // stride] = True
        inside.append(level.ravel())
    is_inside = np.concatenate(inside)
    return np.where(is_inside, is_inside.cumsum() - 1, -1)
