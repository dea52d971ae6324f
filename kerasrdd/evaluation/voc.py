"""Average precision as the VOC and DOTA development kits compute it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.errors import InputError
from kerasrdd.evaluation.best_overlaps import best_matches
from kerasrdd.evaluation.results import shapes_of

LOWEST_SCORE = 0.01  # a model is always scored down to this confidence
FIGURES = ("ap50", "ap50_voc07", "ap75")


class Truth(NamedTuple):
    """An image's objects."""

    corners: np.ndarray
    labels: np.ndarray
    difficult: np.ndarray
    labelled: np.ndarray | None = None  # which classes it is labelled for, if not all


class Scorer:
    """Gathers images, in any order, and reports AP over them.

    A detection takes the object that it overlaps most. If that object is difficult the
    detection is ignored, and if a better detection has taken it, the detection is false.
    """

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes
        self.counts = np.zeros(len(classes), int)
        self.objects_seen = 0
        # A row for each detection: score, label, IoU, its object's number, whether difficult.
        self.rows = [np.zeros((0, 5))]

    def add(self, found: ScoredBoxes, image: Truth) -> None:
        """Adds an image's detections and its objects."""
        if image.labelled is not None:
            found = found[image.labelled[found.labels]]
        shapes, scores, labels = shapes_of(found), found.scores, found.labels
        truth, true_labels, difficult, _ = image
        objects, overlaps = best_matches(shapes, labels, truth, true_labels)
        hard = np.append(difficult, False)[objects]
        numbers = objects + self.objects_seen
        self.rows.append(np.column_stack([scores, labels, overlaps, numbers, hard]))
        self.counts += np.bincount(true_labels[~difficult], minlength=len(self.classes))
        self.objects_seen += len(truth)

    def result(self) -> dict[str, Any]:
        """Returns `FIGURES`, averaged over the classes that have objects, and `per_class`."""
        if not self.counts.any():
            raise InputError("there is nothing to score: the images have no labelled objects")
        rows = self._ranked()
        per_class = {}
        for label in np.flatnonzero(self.counts).tolist():
            of_class, count = rows[rows[:, 1] == label], self.counts[label]
            loose, strict = (_curve(of_class, count, iou)[1:] for iou in (0.5, 0.75))
            figures = _area_under(*loose), _eleven_points(*loose), _area_under(*strict)
            per_class[self.classes[label]] = dict(zip(FIGURES, figures, strict=True))
        means = {key: float(np.mean([c[key] for c in per_class.values()])) for key in FIGURES}
        return {**means, "per_class": per_class}

    def curve(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns a class's recall and precision at IoU 0.5, as the score falls."""
        rows = self._ranked()
        return _curve(rows[rows[:, 1] == label], self.counts[label], 0.5)[1:]

    def best_threshold(self) -> float | None:
        """Returns the score that gives the best F1 at IoU 0.5, if anything was found."""
        scores, recall, precision = _curve(self._ranked(), self.counts.sum(), 0.5)
        if not recall.any():
            return None
        f1 = 2 * recall * precision / np.maximum(recall + precision, 1e-12)
        # The middle of the curve's flat top is steadier than its very peak.
        near_best = scores[f1 >= 0.99 * f1.max()]
        return float(near_best[0] + near_best[-1]) / 2

    def _ranked(self) -> np.ndarray:
        rows = np.concatenate(self.rows)
        # Ties in score go worst overlap first, so that the images' order changes nothing.
        return rows[np.lexsort((rows[:, 2], -rows[:, 0]))]


def _curve(rows: np.ndarray, count: int, iou: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the score, recall and precision after each of the ranked `rows`."""
    rows = rows[(rows[:, 2] <= iou) | (rows[:, 4] == 0)]
    hits = np.flatnonzero(rows[:, 2] > iou)
    true = np.zeros(len(rows))
    true[hits[np.unique(rows[hits, 3], return_index=True)[1]]] = 1
    found = np.cumsum(true)
    return rows[:, 0], found / count, found / np.arange(1, len(rows) + 1)


def _area_under(recall: np.ndarray, precision: np.ndarray) -> float:
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(np.sum(np.diff(recall, prepend=0) * envelope))


def _eleven_points(recall: np.ndarray, precision: np.ndarray) -> float:
    levels = np.arange(0, 1.1, 0.1)  # as the kits write it, rounding errors and all
    return float(np.mean([precision[recall >= level].max(initial=0) for level in levels]))
