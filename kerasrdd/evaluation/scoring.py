"""Scores a model, or someone's result files, on a dataset."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from kerasrdd.boxes import Detections
from kerasrdd.data import Dataset
from kerasrdd.errors import InputError
from kerasrdd.evaluation.dota_results import read_results
from kerasrdd.evaluation.voc import LOWEST_SCORE, Scorer
from kerasrdd.files import PathLike
from kerasrdd.record import Record


class Detecting(Protocol):
    record: Record

    def stream(
        self, sources: Iterable[Any], threshold: float | None, scale: float | None
    ) -> Iterator[Detections]: ...


def evaluate(
    model: Detecting,
    dataset: Dataset,
    scale: float | None = None,
    on_image: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """Returns `ap50`, `ap50_voc07`, `ap75` and `per_class` for what `model.detect` finds.

    Classes are paired by name. `on_image` is called as each image is done.
    """
    return score_model(model, dataset, scale, on_image).result()


def score_model(
    model: Detecting,
    dataset: Dataset,
    scale: float | None = None,
    on_image: Callable[[], None] = lambda: None,
) -> Scorer:
    samples = dataset.labelled_as(model.record.classes)
    results = model.stream([sample.image_path() for sample in samples], LOWEST_SCORE, scale)
    scorer = Scorer(model.record.classes)
    for sample, found in zip(samples, results, strict=True):
        scorer.add(
            found.boxes, found.scores, found.labels, sample.corners, sample.labels, sample.difficult
        )
        on_image()
    return scorer


def evaluate_results(path: PathLike, dataset: Dataset) -> dict[str, Any]:
    """Like `evaluate`, for DOTA Task 1 files: one `Task1_<class>.txt`, or a folder of them."""
    classes, by_image = read_results(Path(path), {sample.name for sample in dataset})
    if not set(classes) & set(dataset.classes):
        raise InputError(
            f"{path}: has results for {', '.join(classes)}, but the dataset's classes are "
            + ", ".join(dataset.classes)
        )
    classes += [name for name in dataset.classes if name not in classes]
    scorer = Scorer(classes)
    for sample in dataset.labelled_as(classes):
        rows = by_image.get(sample.name, np.zeros((0, 10)))
        corners, scores, labels = rows[:, 2:].reshape(-1, 4, 2), rows[:, 1], rows[:, 0]
        scorer.add(corners, scores, labels, sample.corners, sample.labels, sample.difficult)
    return scorer.result()
