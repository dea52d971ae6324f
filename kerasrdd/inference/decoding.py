"""Turns a network's raw outputs into final boxes, in full precision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerasrdd.boxes import Detections, nms
from kerasrdd.boxes.anchors import Anchors
from kerasrdd.errors import InputError
from kerasrdd.record import Record


class Candidates(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray


def decode(
    logits: np.ndarray, offsets: np.ndarray, anchors: Anchors, size: Sequence[int], threshold: float
) -> Candidates:
    """Returns every box that scores above `threshold` in one padded image of `size` (H, W)."""
    if np.isnan(logits.max()):
        raise InputError("the model's outputs are not numbers: its training has diverged")
    with np.errstate(divide="ignore"):
        lowest_logit = np.log(threshold) - np.log1p(-threshold)
    numbers, labels = np.divmod(np.flatnonzero(logits > lowest_logit), logits.shape[1])
    scores = (1 + np.tanh(logits[numbers, labels].astype(float) / 2)) / 2
    located = anchors.locate(numbers, size[0], size[1])
    return Candidates(anchors.decode(offsets[numbers].astype(float), located), scores, labels)


def suppress(candidates: Candidates, record: Record) -> Detections:
    boxes, scores, labels = candidates
    kept = nms(boxes, scores, record.nms_threshold, labels)
    return Detections(boxes[kept], scores[kept], labels[kept], record.classes)
