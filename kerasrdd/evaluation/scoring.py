"""Scores a model, or someone's result files, on a dataset."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.convert import envelopes
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.data import Dataset, Sample
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.evaluation import coco, pairing
from kerasrdd.evaluation.assessment import Assessment
from kerasrdd.evaluation.report import report_file, write_report
from kerasrdd.evaluation.results import Results
from kerasrdd.evaluation.voc import LOWEST_SCORE
from kerasrdd.files import PathLike, expand_home, read_json
from kerasrdd.names import spellings
from kerasrdd.options import DEFAULT_OPTIONS, SearchOptions
from kerasrdd.record import Bands, Record, Scale

LEAST_CANDIDATES, CANDIDATES_PER_OBJECT = 2000, 50


class Searching(Protocol):
    """A `Predictor`."""

    record: Record
    anchors: Anchors

    def search(self, sources: Iterable[Any], options: SearchOptions) -> Iterator[Detections]: ...


@runtime_checkable
class HasPredictor(Protocol):
    """A `Detector`."""

    def predictor(self) -> Searching: ...


def evaluate(
    model: HasPredictor | Searching,
    dataset: Dataset,
    scale: Scale = None,
    bands: Bands = None,
    flips: bool = False,
    *,
    threshold: float | None = None,
    full_precision: bool = False,
    report: PathLike | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Scores what `model.detect` finds. Classes are paired by name.

    Args:
        scale, bands, flips, full_precision: As for `detect`.
        threshold: The score above which boxes count for precision, recall and the confusion
            matrix. By default, the model's own.
        report: A folder for `report.html`, a page on what the model gets wrong.
        overwrite: Whether that page may replace one that you made or edited.

    Returns:
        `ap50`, `ap50_voc07`, `ap75`, `ap50_95`, `precision`, `recall` and `objects`, overall and
        in `per_class`; `threshold` and `confusion`; and for COCO data, `coco`'s twelve figures.

    Example:
        >>> scores = kerasrdd.evaluate(model, kerasrdd.open_dataset("ships/", "test"), report="out")
        >>> scores["per_class"]["ship"]["recall"]
    """
    page = None if report is None else report_file(report, overwrite)
    model = model.predictor() if isinstance(model, HasPredictor) else model
    options = SearchOptions(
        threshold=threshold, scale=scale, bands=bands, flips=flips, full_precision=full_precision
    )
    record = options.applied_to(model.record)
    results = results_of(model, dataset, options)
    return score(results, dataset.suited_to(model.anchors), record.threshold, page, record=record)


def evaluate_results(
    path: PathLike,
    dataset: Dataset,
    *,
    threshold: float = 0.0,
    report: PathLike | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Like `evaluate`, for COCO's or DOTA's result files, or any that `detect` writes.

    Example:
        >>> evaluate_results("found.json", dataset, threshold=0.3)["precision"]
    """
    page = None if report is None else report_file(report, overwrite)
    return score(results_in(path, dataset), dataset, threshold, page)


def results_in(path: PathLike, dataset: Dataset) -> Results:
    """Reads result files. Their classes are joined by the rest of the dataset's."""
    path = expand_home(path)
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
    return results


def results_of(
    model: Searching,
    dataset: Dataset,
    options: SearchOptions = DEFAULT_OPTIONS,
    on_image: Callable[[], None] = lambda: None,
) -> Results:
    """Runs a model on every image."""
    results = Results(list(model.record.classes), {})
    for sample, found in found_in(model, dataset, options):
        results.by_image[sample.name] = found
        on_image()
    return results


def found_in(
    model: Searching, dataset: Dataset, options: SearchOptions = DEFAULT_OPTIONS
) -> Generator[tuple[Sample, ScoredBoxes]]:
    """Yields each image's boxes as they are scored, down to the lowest score that counts."""
    samples = dataset.labelled_as(model.record.classes)  # reports a class that the model lacks
    sources = [sample.source() for sample in samples]
    stream = model.search(sources, replace(options, threshold=LOWEST_SCORE))
    all_upright = dataset.upright
    for sample, found in zip(dataset, stream, strict=True):
        upright = sample.origin.upright if sample.origin else all_upright
        yield sample, as_envelopes(found, np.full(len(found), upright))


def most_candidates_for(dataset: Dataset) -> int:
    """Early in training nearly every anchor passes the lowest score, and NMS would take long."""
    return LEAST_CANDIDATES + CANDIDATES_PER_OBJECT * max(len(sample.labels) for sample in dataset)


def as_envelopes(found: ScoredBoxes, chosen: np.ndarray) -> ScoredBoxes:
    """An upright label is compared with the envelope of a turned box."""
    boxes = np.where(chosen[:, None], envelopes(found.boxes), found.boxes)
    return ScoredBoxes(boxes, found.scores, found.labels)


def spelt_as(dataset: Dataset, classes: list[str]) -> Dataset:
    """Returns the dataset with the classes that `classes` has spelt as they are there."""
    changes = {old: new for old, new in spellings(dataset.classes, classes).items() if old != new}
    return dataset.renamed(changes) if changes else dataset


def score(
    results: Results,
    dataset: Dataset,
    threshold: float = 0.0,
    page: Path | None = None,
    title: str = "Evaluation",
    record: Record | None = None,
) -> dict[str, Any]:
    """Returns the figures, and writes the report if it is given a `page`."""
    if not 0 <= threshold <= 1:
        raise InputError(f"threshold must be from 0 to 1, not {threshold}")
    assessment = Assessment(results, dataset, threshold)
    if page is not None:
        write_report(page, assessment, title, record)
    figures = assessment.figures
    dataset = spelt_as(dataset, results.classes)
    if dataset.coco is not None:
        figures["coco"] = coco.twelve_figures(results, dataset, dataset.coco)
    return figures
