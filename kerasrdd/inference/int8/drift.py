"""How far 8 bits move a network's boxes and scores, anchor by anchor."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.overlap import indexed_iou
from kerasrdd.inference.networks import Demand, Networks

LEAST_SCORE = 0.15


class Drift(NamedTuple):
    """The mean change of a score, and the mean share of overlap that a box loses."""

    score: float
    box: float


def drift_of(networks: Networks, anchors: Anchors, images: Iterable[np.ndarray]) -> Drift:
    """Compares the two precisions on padded images, wherever either sees something.

    Unlike a change in AP, this is steady on a few dozen objects.
    """
    runs = [networks(Demand(full_precision)) for full_precision in (True, False)]  # every anchor
    score_changes, overlaps = [], []
    for image in images:
        outputs = [run(image[None])[:2] for run in runs]
        scores = [anchors.score(logits[0], offsets[0, :, None]) for logits, offsets in outputs]
        numbers, labels = np.nonzero(np.maximum(*scores) > LEAST_SCORE)
        score_changes.append(scores[0][numbers, labels] - scores[1][numbers, labels])
        located = anchors.locate(numbers, *image.shape[:2])
        exact, lowered = (anchors.decode(offsets[0, numbers], located) for _, offsets in outputs)
        rows = np.arange(len(numbers))
        overlaps.append(indexed_iou(exact, rows, lowered, rows))
    if not any(map(len, overlaps)):
        return Drift(1.0, 1.0)  # nothing has been shown
    return Drift(
        score=float(np.abs(np.concatenate(score_changes)).mean()),
        box=float(1 - np.concatenate(overlaps).mean()),
    )
