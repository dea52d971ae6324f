"""Everything that is known about one set of results: its figures, curves and mistakes."""

from typing import Any

import numpy as np

from kerasrdd.data import Dataset
from kerasrdd.evaluation.comparison import Truth
from kerasrdd.evaluation.mistakes import confusion_of, review
from kerasrdd.evaluation.results import Results
from kerasrdd.evaluation.voc import Scorer
from kerasrdd.names import spellings

COLUMNS = ("objects", "precision", "recall", "ap50", "ap50_voc07", "ap75", "ap50_95")


class Assessment:
    """Scores results, and reviews those above `threshold`.

    Attributes:
        reviews: One for each of the dataset's images, in its order.
        figures: `COLUMNS`, overall and in `per_class`, with `threshold` and `confusion`.
    """

    def __init__(self, results: Results, dataset: Dataset, threshold: float) -> None:
        self.dataset = dataset
        self.threshold = threshold
        self.scorer = matched(results, dataset)
        self.figures: dict[str, Any] = self.scorer.result()
        known = np.isin(results.classes, list(spellings(dataset.classes, results.classes).values()))
        self.reviews = [review(image, threshold, known) for image in self.scorer.images]
        self.confusion = confusion_of(self.reviews, results.classes)
        for name, of_class in self.figures["per_class"].items():
            of_class.update(self.confusion.figures(name))
        self.figures.update(
            self.confusion.figures(), threshold=threshold, confusion=self.confusion.as_dict()
        )


def cells_of(figures: dict[str, Any], digits: int = 3) -> tuple[str, ...]:
    """Returns the `COLUMNS` of a class, or the overall ones, as text."""
    return tuple(f"{figures[key]:.{0 if key == 'objects' else digits}f}" for key in COLUMNS)


def matched(results: Results, dataset: Dataset) -> Scorer:
    scorer = Scorer(results.classes)
    has_crowds = dataset.format.startswith("coco")
    for sample in dataset.labelled_as(results.classes):
        labelled = sample.origin.labels(results.classes) if sample.origin else None
        truth = Truth(sample.corners, sample.labels, sample.difficult, labelled, has_crowds)
        scorer.add(results.of(sample.name), truth)
    return scorer
