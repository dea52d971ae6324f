"""Finds which upright envelopes touch, without trying every pair."""

from typing import Literal

import numpy as np

ALL_PAIRS_LIMIT = 2**17  # up to here, trying every pair is quicker than sorting
MAX_BANDS = 256


def touching_pairs(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns indices into `a` (N, 4) and `b` (M, 4), as xyxy, of every pair that touches."""
    if len(a) * len(b) <= ALL_PAIRS_LIMIT:
        touch = (a[:, None, 0] <= b[:, 2]) & (a[:, None, 2] >= b[:, 0])
        touch &= (a[:, None, 1] <= b[:, 3]) & (a[:, None, 3] >= b[:, 1])
        rows, cols = np.divmod(np.flatnonzero(touch), max(len(b), 1))  # quicker than nonzero
        return rows, cols

    # Cut the plane into level bands, lay the bands end to end, and sweep along that one line.
    left, top, right, bottom = np.concatenate([a, b]).T.copy()
    origin = top.min()
    band_height = max(2 * np.mean(bottom - top), (bottom.max() - origin) / MAX_BANDS, 1e-9)
    first, last = (((y - origin) / band_height).astype(np.intp) for y in (top, bottom))
    box, band = _expand_ranges(first, last + 1)
    shift = band * (right.max() - left.min() + 1)
    start, end = left[box] + shift, right[box] + shift
    order = np.argsort(start)
    in_a = box[order] < len(a)
    of_a, of_b = order[in_a], order[~in_a]

    # Two intervals overlap when one starts inside the other.
    def starting_within(
        outer: np.ndarray, inner: np.ndarray, ties: Literal["left", "right"]
    ) -> tuple[np.ndarray, np.ndarray]:
        starts = start[inner]
        i, j = _expand_ranges(
            starts.searchsorted(start[outer], ties), starts.searchsorted(end[outer], "right")
        )
        entry = outer[i]
        i, j = box[entry], box[inner[j]]
        keep = (top[i] <= bottom[j]) & (top[j] <= bottom[i])
        keep &= band[entry] == np.maximum(first[i], first[j])  # count a pair in one band only
        return i[keep], j[keep]

    a1, b1 = starting_within(of_a, of_b, "left")
    b2, a2 = starting_within(of_b, of_a, "right")
    return np.concatenate([a1, a2]), np.concatenate([b1, b2]) - len(a)


def _expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns, for every integer in every range, the range's index and the integer."""
    counts = stops - starts
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (stops - np.cumsum(counts))[owner]
