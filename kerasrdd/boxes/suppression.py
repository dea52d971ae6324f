"""Exact greedy non-maximum suppression of turned boxes."""

import numpy as np
from numpy.typing import ArrayLike

from kerasrdd.boxes.convert import as_boxes, to_xyxy
from kerasrdd.boxes.neighbours import touching_pairs
from kerasrdd.boxes.overlap import indexed_iou

SMALLEST_WAVE, LARGEST_WAVE = 64, 4096


def nms(
    boxes: ArrayLike, scores: ArrayLike, threshold: float, labels: ArrayLike | None = None
) -> np.ndarray:
    """Returns the indices of the boxes (N, 5) that greedy suppression keeps, best first.

    A box is dropped when its IoU with a better, kept box is above `threshold`. With `labels`,
    only boxes of one label compete. Of equal scores, the earlier counts as better.

    Example:
        >>> nms([[2, 1, 4, 2, 0], [1, 1, 2, 2, 0]], [0.6, 0.9], threshold=0.3)
        array([1])
    """
    boxes, scores = as_boxes(boxes), np.asarray(scores, np.float64)
    labels = np.zeros(len(boxes), int) if labels is None else np.asarray(labels)
    if scores.shape != (len(boxes),) or labels.shape != scores.shape:
        raise ValueError(
            f"{len(boxes)} boxes need one score and label each; "
            f"got shapes {scores.shape} and {labels.shape}"
        )
    if np.isnan(scores).any():
        raise ValueError(f"scores[{np.isnan(scores).argmax()}] is not a number")
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be from 0 to 1, not {threshold}")
    order = np.argsort(-scores)
    if (np.diff(scores[order]) == 0).any():  # only ties need the far slower stable sort
        order = np.argsort(-scores, kind="stable")
    ranked = _RankedBoxes(boxes.take(order, axis=0), labels[order], threshold)
    return order[ranked.survivors()]


class _RankedBoxes:
    """Boxes in falling order of score, addressed by rank."""

    def __init__(self, boxes: np.ndarray, labels: np.ndarray, threshold: float) -> None:
        self.boxes, self.threshold = boxes, threshold
        self.envelopes, self.upright = to_xyxy(boxes), not boxes[:, 4].any()
        self.areas = boxes[:, 2] * boxes[:, 3]
        # An IoU above t needs more than t of each box in the strip that their envelopes share.
        # A box is no denser at its envelope's edge than within, so for t up to a half the strip
        # is over t of each envelope's width: they still touch with t / 2 cut from every side.
        margin = (self.envelopes[:, 2:] - self.envelopes[:, :2]) * (0.499 * min(threshold, 0.5))
        self.cores = self.envelopes + np.concatenate([margin, -margin], axis=1)
        # Each label's boxes are moved aside, so that all labels are settled at once and never meet.
        if len(boxes):
            spacing = np.ptp(self.envelopes[:, ::2]) + 1
            self.cores[:, ::2] += spacing * np.unique(labels, return_inverse=True)[1][:, None]

    def survivors(self) -> np.ndarray:
        # Settle a wave of the best boxes among themselves, then let its survivors thin out all
        # the rest at once. Most boxes fall to their cluster's leader, and never meet each other.
        waiting = np.arange(len(self.boxes))
        kept, size = [waiting[:0]], SMALLEST_WAVE
        while len(waiting):
            wave, waiting = self.settle(waiting[:size]), waiting[size:]
            if len(waiting):
                waiting = np.delete(waiting, self.conflicts(wave, waiting)[1])
            kept.append(wave)
            size = min(max(3 * len(wave), SMALLEST_WAVE), LARGEST_WAVE)
        return np.concatenate(kept)

    def conflicts(self, better: np.ndarray, worse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the positions, in the two lists of ranks, of pairs that overlap too much."""
        i, j = touching_pairs(*(self.cores.take(ranks, axis=0) for ranks in (better, worse)))
        a, b = better[i], worse[j]
        # The envelopes' overlap bounds the boxes', and rules out most pairs cheaply.
        one, other = self.envelopes.take(a, axis=0).T, self.envelopes.take(b, axis=0).T
        w, h = np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2])
        bound = np.minimum(w * h, np.minimum(self.areas[a], self.areas[b]))
        bound *= 1 if self.upright else 1 + 1e-6
        possible = bound > self.threshold * (self.areas[a] + self.areas[b] - bound)
        pairs = np.flatnonzero(possible & (a < b))
        if not self.upright:  # upright boxes are their envelopes, so the bound is exact
            pairs = pairs[indexed_iou(self.boxes, a[pairs], self.boxes, b[pairs]) > self.threshold]
        return i[pairs], j[pairs]

    def settle(self, wave: np.ndarray) -> np.ndarray:
        better, worse = self.conflicts(wave, wave)
        order = np.argsort(better)
        alive = [True] * len(wave)
        for winner, loser in zip(better[order].tolist(), worse[order].tolist(), strict=True):
            if alive[winner]:
                alive[loser] = False
        return wave[alive]
