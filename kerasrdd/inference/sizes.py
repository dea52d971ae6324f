"""Limits the sizes that a network sees, for a runtime that takes seconds to compile for each."""

import math

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.inference.search import Network

SMALLEST_SIDE, GAP = 512, 32


def in_few_sizes(network: Network, anchors: Anchors) -> Network:
    """Returns `network`, run on squares whose side is a power of two."""

    def run(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, height, width, _ = images.shape
        side = max(2 ** math.ceil(math.log2(max(height, width))), SMALLEST_SIDE)
        # Attention and group norms average the whole map, so it is filled with more of the same.
        gaps = [(0, min(GAP, side - length)) for length in (height, width)]
        images = np.pad(images, [(0, 0), *gaps, (0, 0)])
        rest = [(0, side - length) for length in images.shape[1:3]]
        logits, offsets = network(np.pad(images, [(0, 0), *rest, (0, 0)], "symmetric"))
        per_cell, kept = len(anchors.shapes), []
        for stride, rows, cols, first in anchors.levels(side, side):
            numbers = first + np.arange(rows * cols * per_cell).reshape(rows, cols, per_cell)
            kept.append(numbers[: height // stride, : width // stride].ravel())
        return logits[:, np.concatenate(kept)], offsets[:, np.concatenate(kept)]

    return run
