"""The pictures that a run leaves: its curves, and its best model's precision and predictions."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kerasrdd.data import Dataset
from kerasrdd.data.sheet import spread, write_sheet
from kerasrdd.detections import Detections
from kerasrdd.evaluation.results import Results
from kerasrdd.evaluation.scoring import matched, results_of
from kerasrdd.evaluation.voc import Scorer
from kerasrdd.files import atomic_path
from kerasrdd.models import Detector, load
from kerasrdd.record import Record
from kerasrdd.training.job import Job
from kerasrdd.training.run_folder import RunState

MOST_CURVES = 20  # of the classes with the most objects
LEAST_CANDIDATES, CANDIDATES_PER_OBJECT = 2000, 50


class Validation(NamedTuple):
    results: Results
    scorer: Scorer
    record: Record


def validate(model: Detector, dataset: Dataset) -> Validation:
    # Early on, nearly every anchor passes the lowest score, and NMS on them all would eat the run.
    most = LEAST_CANDIDATES + CANDIDATES_PER_OBJECT * max(len(sample.labels) for sample in dataset)
    results = results_of(replace(model.predictor(), most_candidates=most), dataset)
    return Validation(results, matched(results, dataset.suited_to(model.anchors)), model.record)


def write_report(job: Job, state: RunState, best: Validation | None) -> None:
    """`best` is the best model's validation, if it is still at hand."""
    splits, _, folder = job
    shown = splits.val or Dataset(spread(splits.train.samples), splits.train.classes, "")
    results, scorer, record = best or validate(load(folder.model), shown)
    pairs = []
    for sample in spread(shown.samples):
        scored = results.of(sample.name)
        found = Detections(scored.boxes, scored.scores, scored.labels, results.classes)
        pairs.append((sample, found[found.scores > record.threshold]))
    write_sheet(folder.predictions, pairs, record, scores=True)
    _plot_precision(folder.precision, scorer, "Validation" if splits.val else "Training")
    _plot_curves(folder.curves, state)


def _plot_curves(path: Path, state: RunState) -> None:
    figure = _figure(10, 4)
    loss, ap = figure.subplots(1, 2)
    loss.plot(*zip(*state.losses, strict=True), marker="." * (len(state.losses) < 20) or None)
    loss.set(xlabel="Epoch", title="Training loss")
    for key in ("val_ap50", "val_ap75"):
        if rows := [(row["epoch"], row[key]) for row in state.log if key in row]:
            ap.plot(*zip(*rows, strict=True), marker="o", label=key)
            ap.legend()
    ap.set(xlabel="Epoch", title="Validation AP", ylim=(0, 1.02))
    _save(figure, path)


def _plot_precision(path: Path, scorer: Scorer, images: str) -> None:
    figure = _figure(8, 5)
    axes = figure.subplots()
    lines, names = [], []
    for rank, label in enumerate((-scorer.counts).argsort()[:MOST_CURVES]):
        if scorer.counts[label]:
            lines += axes.plot(*scorer.curve(label), linestyle="--" if rank >= 10 else "-")
            names.append(scorer.classes[label].replace("$", r"\$"))  # or it would be read as maths
    title = f"{images} images, at IoU 0.5"
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02), title=title)
    figure.legend(lines, names, loc="outside right upper")
    _save(figure, path)


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure  # not pyplot, which would want a screen

    return Figure((width, height), layout="constrained")


def _save(figure: Any, path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch)
