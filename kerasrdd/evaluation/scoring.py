"""Scores a model, or someone's result files, on a dataset."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.convert import envelopes
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.data import Dataset
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.evaluation import coco, pairing
from kerasrdd.evaluation.results import Results
from kerasrdd.evaluation.voc import LOWEST_SCORE, Scorer, Truth
from kerasrdd.files import PathLike, read_json
from kerasrdd.names import spellings
from kerasrdd.options import DEFAULT_OPTIONS, SearchOptions
from kerasrdd.record import Bands, Record, Scale


class Detecting(Protocol):
    """A model, or its compiled predictor."""

    record: Record
    anchors: Anchors

    def search(self, sources: Iterable[Any], options: SearchOptions) -> Iterator[Detections]: ...


def evaluate(
    model: Detecting,
    dataset: Dataset,
    scale: Scale = None,
    bands: Bands = None,
    flips: bool = False,
) -> dict[str, Any]:
    """Returns `ap50`, `ap50_voc07`, `ap75` and `per_class` for what `model.detect` finds.

    Classes are paired by name. For COCO data, `coco` has that benchmark's twelve figures.
    """
    results = results_of(model, dataset, SearchOptions(scale=scale, bands=bands, flips=flips))
    return score(results, dataset.suited_to(model.anchors))


def evaluate_results(path: PathLike, dataset: Dataset) -> dict[str, Any]:
    """Like `evaluate`, for COCO's or DOTA's result files, or any that `detect` writes."""
    path = Path(path)
    if dataset.format.startswith("yolo"):
        for sample in dataset:
            sample.source()  # its labels are fractions of the image's size
    content = read_json(path) if path.suffix.lower() == ".json" else None
    if coco.is_results(content):
        results = coco.read_results(content, path, dataset)
    else:
        results = pairing.read_results(path, dataset)
    known = spellings(dataset.classes, results.classes)
    if results.classes and not known:
        raise InputError(
            f"{path}: has results for {', '.join(results.classes)}, but the dataset's classes "
            f"are {', '.join(dataset.classes)}"
        )
    results.classes.extend(name for name in dataset.classes if name not in known)
    return score(results, dataset)


def results_of(
    model: Detecting,
    dataset: Dataset,
    options: SearchOptions = DEFAULT_OPTIONS,
    on_image: Callable[[], None] = lambda: None,
) -> Results:
    """Runs a model on every image, down to the lowest score that counts."""
    samples = dataset.labelled_as(model.record.classes)  # reports a class that the model lacks
    sources = [sample.source() for sample in samples]
    stream = model.search(sources, replace(options, threshold=LOWEST_SCORE))
    results = Results(list(model.record.classes), {})
    all_upright = dataset.upright
    for sample, found in zip(samples, stream, strict=True):
        upright = sample.origin.upright if sample.origin else all_upright
        results.by_image[sample.name] = as_envelopes(found, np.full(len(found), upright))
        on_image()
    return results


def as_envelopes(found: ScoredBoxes, chosen: np.ndarray) -> ScoredBoxes:
    """An upright label is compared with the envelope of a turned box."""
    boxes = np.where(chosen[:, None], envelopes(found.boxes), found.boxes)
    return ScoredBoxes(boxes, found.scores, found.labels)


def matched(results: Results, dataset: Dataset) -> Scorer:
    scorer = Scorer(results.classes)
    for sample in dataset.labelled_as(results.classes):
        labelled = sample.origin.labels(results.classes) if sample.origin else None
        truth = Truth(sample.corners, sample.labels, sample.difficult, labelled)
        scorer.add(results.of(sample.name), truth)
    return scorer


def spelt_as(dataset: Dataset, classes: list[str]) -> Dataset:
    """Returns the dataset with the classes that `classes` has spelt as they are there."""
    changes = {old: new for old, new in spellings(dataset.classes, classes).items() if old != new}
    return dataset.renamed(changes) if changes else dataset


def score(results: Results, dataset: Dataset) -> dict[str, Any]:
    figures = matched(results, dataset).result()
    dataset = spelt_as(dataset, results.classes)
    if dataset.coco is not None:
        figures["coco"] = coco.twelve_figures(results, dataset, dataset.coco)
    return figures
