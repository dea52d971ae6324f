"""What a search asks of a network, whatever runs it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class RawOutputs(NamedTuple):
    """`logits` (1, N, classes) and `offsets` (1, N, 5) of all anchors, or those in `numbers`."""

    logits: np.ndarray
    offsets: np.ndarray
    numbers: np.ndarray | None = None


class Demand(NamedTuple):
    """A network may leave out the anchors that have no logit above `lowest_logit`."""

    full_precision: bool = False
    lowest_logit: float = -math.inf


# From one image (1, H, W, bands) of bytes to the fields of `RawOutputs`. Threads may share it.
Network = Callable[[np.ndarray], tuple]
Networks = Callable[[Demand], Network]
