"""Which classes' labels follow their objects' headings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerasrdd.data.sample import Sample

UPRIGHT_ANGLE = np.radians(3)
ROUND_ASPECT, ROUND_UPRIGHT_SHARE, LEAST_ROUND_OBJECTS = 1.15, 0.6, 20


class Turning(NamedTuple):
    """For each class, as (classes,) booleans.

    Attributes:
        turned: Some of its labels are turned.
        round: Its labels are upright squares though other classes' are turned, as storage tanks'
            are. Turning such a box with the image would teach an angle that can't be seen.
    """

    turned: np.ndarray
    round: np.ndarray


def turning_of(samples: Sequence[Sample], class_count: int) -> Turning:
    oriented = [sample for sample in samples if not (sample.origin and sample.origin.upright)]
    boxes = np.concatenate([np.zeros((0, 5)), *(s.boxes[~s.difficult] for s in oriented)])
    labels = np.concatenate([np.zeros(0, int), *(s.labels[~s.difficult] for s in oriented)])
    upright = np.abs(boxes[:, 4]) < UPRIGHT_ANGLE
    square = boxes[:, 2:4].max(axis=1) <= ROUND_ASPECT * boxes[:, 2:4].min(axis=1)

    def count(rows: np.ndarray | slice) -> np.ndarray:
        return np.bincount(labels[rows], minlength=class_count)

    totals = count(slice(None))
    mostly_upright = count(upright) > ROUND_UPRIGHT_SHARE * totals
    mostly_square = count(square) > totals / 2
    others_turn = (count(~upright) > totals / 2).any()
    is_round = mostly_upright & mostly_square & (totals >= LEAST_ROUND_OBJECTS) & others_turn
    return Turning((count(~upright) > 0) & ~is_round, is_round)
