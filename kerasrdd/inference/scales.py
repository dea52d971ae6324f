"""Works out from a scene itself which scales to search it at.

Coarse scales are cheap, so they come first. Each finer one costs four times the last, and is
added unless it is costly, the objects seen so far are all large, and it shows nothing new.
"""

import math
from typing import Protocol

import numpy as np

from kerasrdd.boxes.scored import ScoredBoxes, concatenate
from kerasrdd.imagery.windows import Window, window_around
from kerasrdd.inference.merging import covered_shares, sizes_of
from kerasrdd.record import Record

SURE = 0.4  # the least score of a box that counts as evidence
# Roots of a box's area, in the pixels that the network sees.
TINY_SIZE, AMPLE_SIZE = 12.0, 32.0
TINY_SHARE, LEAST_TINY = 0.3, 3
NEW_SHARE = 0.1  # of the evidence so far, which a finer scale must add
SMALLEST_IMAGE = 256  # the long side of the coarsest search, beyond the record's own halvings
MOST_EXTRA_HALVINGS = 2
CHEAP_PIXELS = 2**21  # a search of fewer is always made: small objects hide among large ones
PROBE_SIDE, PROBES = 512, 8
PROBED_PIXELS = 4 * PROBES * PROBE_SIDE**2  # a smaller search is made whole


class Searcher(Protocol):
    shape: tuple[int, int]

    def whole(self, scale: float) -> ScoredBoxes:
        """Returns the scene's boxes at this scale, after NMS."""

    def within(self, window: Window, scale: float) -> ScoredBoxes:
        """Returns a window's boxes, after NMS."""


def halved(scale: float, halvings: int) -> list[float]:
    """Returns `scale` and its halvings, coarse to fine."""
    return [scale / 2**count for count in reversed(range(halvings + 1))]


def certain_scales(shape: tuple[int, int], record: Record) -> list[float]:
    """Returns scales that `find_scales` will search, whatever it sees."""
    scales = halved(record.scale, record.halvings)
    return [scale for scale in scales if math.prod(shape) * scale**2 <= CHEAP_PIXELS]


def find_scales(searcher: Searcher, record: Record) -> dict[float, ScoredBoxes]:
    """Returns the boxes at each scale that the scene turns out to need."""
    coarsest_side = max(searcher.shape) * record.scale / 2**record.halvings
    extra = int(np.clip(math.log2(coarsest_side / SMALLEST_IMAGE), 0, MOST_EXTRA_HALVINGS))
    scales = halved(record.scale, record.halvings + extra)
    found = {scale: searcher.whole(scale) for scale in scales[: extra + 1]}
    for scale in scales[extra + 1 :]:
        if _is_too_near(searcher, found, scale):
            return found
        found[scale] = searcher.whole(scale)
    if _needs_enlarging(_sure(found[record.scale]), record.scale):
        found[2 * record.scale] = searcher.whole(2 * record.scale)
    return found


def _is_too_near(searcher: Searcher, found: dict[float, ScoredBoxes], scale: float) -> bool:
    """Whether the objects are all large already, and `scale` would show only their details."""
    pixels = math.prod(searcher.shape) * scale**2
    if pixels <= CHEAP_PIXELS:
        return False
    known = _sure(found[scale / 2])
    if not len(known):
        known = _sure(concatenate(list(found.values())))
    if not len(known) or np.percentile(sizes_of(known), 20) * scale / 2 < AMPLE_SIZE:
        return False
    if pixels <= PROBED_PIXELS:
        finer, seen_share = searcher.whole(scale), 1.0
    else:
        probes = _probes(searcher.shape, known, scale)
        finer = concatenate([searcher.within(window, scale) for window in probes])
        seen_share = sum(math.prod(window.shape) for window in probes) / math.prod(searcher.shape)
    new = _new(_sure(finer), _sure(concatenate(list(found.values()))))
    return _evidence(new) < NEW_SHARE * seen_share * _evidence(known)


def _probes(shape: tuple[int, int], known: ScoredBoxes, scale: float) -> list[Window]:
    """Small objects keep company with large ones, so half of the probes look beside those."""
    random = np.random.default_rng(0)
    beside = random.permutation(known.boxes[:, :2])[: PROBES // 2]
    anywhere = random.uniform(0, 1, (PROBES - len(beside), 2)) * shape[::-1]
    return [window_around(centre, PROBE_SIDE / scale, shape) for centre in [*beside, *anywhere]]


def _needs_enlarging(sure: ScoredBoxes, scale: float) -> bool:
    tiny = np.count_nonzero(sizes_of(sure) * scale < TINY_SIZE)
    return bool(tiny >= max(LEAST_TINY, TINY_SHARE * len(sure)))


def _new(finer: ScoredBoxes, known: ScoredBoxes) -> ScoredBoxes:
    rows, cols, shares = covered_shares(known, finer)
    new = np.ones(len(finer), bool)
    new[cols[(shares > 0.5) & (known.labels[rows] == finer.labels[cols])]] = False
    return finer[new]


def _sure(found: ScoredBoxes) -> ScoredBoxes:
    return found[found.scores > SURE]


def _evidence(sure: ScoredBoxes) -> float:
    return float(np.sum(sure.scores - SURE))
