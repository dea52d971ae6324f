"""Precision against recall, and the three ways to average it."""

from typing import NamedTuple

import numpy as np

from kerasrdd.evaluation.rules import Verdicts

VOC07_RECALLS = np.arange(0, 1.1, 0.1)  # as the kits write it, rounding errors and all
COCO_RECALLS = np.linspace(0, 1, 101)


class Curve(NamedTuple):
    """The recall and the precision after each detection that counts, as the score falls."""

    recall: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, ranked: Verdicts, object_count: int) -> Curve:
        hits = np.cumsum(ranked.hit[~ranked.ignored])
        return cls(hits / object_count, hits / np.arange(1, len(hits) + 1))

    def area(self) -> float:
        """Returns the all-point average precision."""
        return float(np.sum(np.diff(self.recall, prepend=0) * self._envelope()))

    def precision_at(self, recalls: np.ndarray) -> np.ndarray:
        """Returns the best precision at each recall or beyond; 0 where it is never reached."""
        return np.append(self._envelope(), 0.0)[self.recall.searchsorted(recalls)]

    def mean_at(self, recalls: np.ndarray) -> float:
        return float(self.precision_at(recalls).mean())

    def _envelope(self) -> np.ndarray:
        return np.maximum.accumulate(self.precision[::-1])[::-1]
