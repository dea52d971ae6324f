"""Average precision over a set of images."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.errors import InputError
from kerasrdd.evaluation.comparison import (
    Closest,
    Comparison,
    Pairs,
    Truth,
    compare,
    shares_inside,
)
from kerasrdd.evaluation.curves import COCO_RECALLS, VOC07_RECALLS, Curve
from kerasrdd.evaluation.rules import by_coco_rules, by_voc_rules, ranking

LOWEST_SCORE = 0.01  # a model is always scored down to this confidence
FIGURES = ("ap50", "ap50_voc07", "ap75")  # the development kits' own
AP_FIGURES = (*FIGURES, "ap50_95")
COCO_OVERLAPS = np.linspace(0.5, 0.95, 10)
ROUNDING = 1e-9  # whole-pixel boxes often overlap by exactly a threshold, which COCO accepts


class Ranked(NamedTuple):
    """All images' detections by falling score, with objects numbered across the images.

    `choices` and `on_difficult` are as `by_coco_rules` takes them.
    """

    scores: np.ndarray
    labels: np.ndarray
    closest: Closest
    choices: Pairs
    on_difficult: np.ndarray


class Scorer:
    """Gathers images, in any order, and reports AP over them.

    Attributes:
        counts: How many objects each class has, without the difficult ones.
        images: Each image's comparison, in the order that they were added.
    """

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes
        self.counts = np.zeros(len(classes), int)
        self.images: list[Comparison] = []

    def add(self, found: ScoredBoxes, truth: Truth) -> None:
        """Adds an image's detections and its objects."""
        self.images.append(compare(found, truth))
        self.counts += np.bincount(truth.labels[~truth.difficult], minlength=len(self.classes))

    def result(self) -> dict[str, Any]:
        """Returns `AP_FIGURES`, averaged over the classes that have objects, and `per_class`."""
        ranked = self._ranked()
        loose = by_voc_rules(ranked.closest, 0.5)
        strict = by_voc_rules(ranked.closest, 0.75)
        by_coco = [
            by_coco_rules(ranked.choices, ranked.on_difficult, iou - ROUNDING)
            for iou in COCO_OVERLAPS
        ]
        per_class = {}
        for label in np.flatnonzero(self.counts).tolist():
            rows = np.flatnonzero(ranked.labels == label)
            count = self.counts[label]
            loose_curve = Curve.of(loose.only(rows), count)
            coco_curves = [Curve.of(verdicts.only(rows), count) for verdicts in by_coco]
            per_class[self.classes[label]] = {
                "ap50": loose_curve.area(),
                "ap50_voc07": loose_curve.mean_at(VOC07_RECALLS),
                "ap75": Curve.of(strict.only(rows), count).area(),
                "ap50_95": float(np.mean([curve.mean_at(COCO_RECALLS) for curve in coco_curves])),
            }
        means = {key: float(np.mean([c[key] for c in per_class.values()])) for key in AP_FIGURES}
        return {**means, "per_class": per_class}

    def curves(self) -> dict[str, Curve]:
        """Returns the curve at IoU 0.5 of each class that has objects, the commonest first."""
        ranked = self._ranked()
        verdicts = by_voc_rules(ranked.closest, 0.5)
        return {
            self.classes[label]: Curve.of(verdicts.only(ranked.labels == label), self.counts[label])
            for label in np.argsort(-self.counts, kind="stable").tolist()
            if self.counts[label]
        }

    def best_threshold(self) -> float | None:
        """Returns the score that gives the best F1 at IoU 0.5, if anything was found."""
        ranked = self._ranked()
        verdicts = by_voc_rules(ranked.closest, 0.5)
        if not verdicts.hit.any():
            return None
        recall, precision = Curve.of(verdicts, self.counts.sum())
        f1 = 2 * recall * precision / np.maximum(recall + precision, 1e-12)
        # The middle of the curve's flat top is steadier than its very peak.
        near_best = ranked.scores[~verdicts.ignored][f1 >= 0.99 * f1.max()]
        return float(near_best[0] + near_best[-1]) / 2

    def _ranked(self) -> Ranked:
        if not self.counts.any():
            raise InputError("there is nothing to score: the images have no labelled objects")
        scores = np.concatenate([image.found.scores for image in self.images])
        labels = np.concatenate([image.found.labels for image in self.images])
        on_difficult = np.concatenate([_on_difficult(image) for image in self.images])
        closest, choices = _numbered_across(self.images)

        order = ranking(scores, closest)
        ranks = np.argsort(order)
        choices = choices._replace(detections=ranks[choices.detections])
        choices = choices.only(np.lexsort((-choices.overlaps, choices.detections)))
        return Ranked(
            scores[order], labels[order], closest.only(order), choices, on_difficult[order]
        )


def _numbered_across(images: list[Comparison]) -> tuple[Closest, Pairs]:
    """Joins the images' closest objects, and their pairs that COCO's rules could call hits."""
    all_closest, all_choices = [], []
    first_detection = first_object = 0
    for found, truth, pairs, closest in images:
        all_closest.append(closest._replace(objects=closest.objects + first_object))
        close_enough = pairs.overlaps >= COCO_OVERLAPS[0] - ROUNDING
        detections, objects, overlaps = pairs.only(close_enough & ~truth.difficult[pairs.objects])
        all_choices.append(Pairs(detections + first_detection, objects + first_object, overlaps))
        first_detection += len(found)
        first_object += len(truth.labels)
    return Closest(*_joined_columns(all_closest)), Pairs(*_joined_columns(all_choices))


def _joined_columns(tables: Sequence[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    return [np.concatenate(column) for column in zip(*tables, strict=True)]


def _on_difficult(image: Comparison) -> np.ndarray:
    """Returns each detection's greatest IoU with a difficult object, or its share in a crowd."""
    found, truth, pairs, _ = image
    greatest = np.zeros(len(found))
    if truth.difficult.any():
        pairs = pairs.only(truth.difficult[pairs.objects])
        overlaps = shares_inside(pairs, found, truth) if truth.has_crowds else pairs.overlaps
        np.maximum.at(greatest, pairs.detections, overlaps)
    return greatest
