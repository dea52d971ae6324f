"""The end of a run: its best model's scores, its report, its pictures, and what it advises."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from kerasrdd.data.sheet import spread, write_sheet
from kerasrdd.detections import Detections
from kerasrdd.drawing.plots import plot_precision, plot_progress
from kerasrdd.evaluation.assessment import Assessment
from kerasrdd.evaluation.report import write_report
from kerasrdd.models import load
from kerasrdd.training.job import Job, Reporter
from kerasrdd.training.lowering import calibrate_best
from kerasrdd.training.run_folder import RunState
from kerasrdd.training.timetable import COMPILING_SECONDS, LEAST_IMAGE_SECONDS, Closing
from kerasrdd.training.validation import Validation, validate

PLOTTED = ("val_ap50", "val_ap75", "val_ap50_95")
LAST_PART, FAST_GAIN = 0.25, 0.03  # of a run, and in `val_ap50` over that part


def finish(
    job: Job,
    state: RunState,
    reporter: Reporter,
    best: Validation | None = None,
    seconds: Closing | None = None,
) -> dict[str, Any]:
    """Writes what a finished run leaves, and returns the best model's row.

    Args:
        best: The best model's validation, if it is still at hand.
        seconds: The time that is left for that model.
    """
    splits, _, folder = job
    row = dict(state.best or {})
    seconds = seconds or Closing()
    image_seconds = seconds.scoring - COMPILING_SECONDS
    if splits.val is None:
        shown = replace(splits.train, samples=spread(splits.train.samples))
        best = validate(load(folder.model), shown)
    elif best is None or (state.val_images and image_seconds > 2 * LEAST_IMAGE_SECONDS):
        best = _score_again(job, max(image_seconds, LEAST_IMAGE_SECONDS))
        row |= best.logs()
    row["threshold"] = best.record.threshold

    kind = "validation" if splits.val else "training"
    images = f"{len(best.images)} of {len(splits.val or splits.train)} {kind} images"
    assessment = Assessment(best.results, best.images, best.record.threshold)
    write_report(folder.report, assessment, f"{folder.model} on {images}", best.record)
    _write_predictions(folder.predictions, best)
    plot_precision(folder.precision, best.scorer.curves(), f"{images}, at IoU 0.5")
    scores = {key: [(r["epoch"], r[key]) for r in state.log if key in r] for key in PLOTTED}
    plot_progress(folder.curves, state.losses, scores)

    figures = assessment.figures
    reporter.say(
        f"The best model, on {images}: ap50 {figures['ap50']:.3f}, "
        f"ap50_95 {figures['ap50_95']:.3f}; at its threshold of {row['threshold']:g}, "
        f"precision {figures['precision']:.3f}, recall {figures['recall']:.3f}"
    )
    reporter.say(calibrate_best(job, best, seconds.calibrating))
    if advice := still_improving(state.log):
        reporter.say(advice)
    return row


def describe(row: dict[str, float]) -> str:
    """Returns the main figures of a row of the log."""
    return ", ".join(f"{key} {row[key]:.3f}" for key in ("loss", *PLOTTED) if key in row)


def still_improving(log: list[dict[str, float]]) -> str | None:
    """Returns advice, if the last part of the run gained much on all that came before."""
    scored = [row for row in log if "val_ap50" in row]
    if not scored:
        return None
    last = scored[-1]
    earlier = [row for row in scored[:-1] if row["epoch"] <= (1 - LAST_PART) * last["epoch"]]
    if not earlier:
        return None
    before = max(row["val_ap50"] for row in earlier)
    if last["val_ap50"] - before < FAST_GAIN:
        return None
    return (
        f"The run stopped while still improving fast: val_ap50 rose from {before:.3f} to "
        f"{last['val_ap50']:.3f} after epoch {earlier[-1]['epoch']:g}. Train for longer"
    )


def _score_again(job: Job, seconds: float) -> Validation:
    """Scores the saved model, and saves it with a new threshold if these images choose one."""
    model = load(job.folder.model)
    validation = validate(model, (job.splits.val or job.splits.train).in_fair_order(), seconds)
    if job.recipe.threshold is None:
        validation = validation.with_best_threshold()
    if validation.record != model.record:
        model.record = validation.record
        model.save(job.folder.model)
    return validation


def _write_predictions(path: Path, validation: Validation) -> None:
    results, record = validation.results, validation.record
    pairs = []
    for sample in spread(validation.images.samples):
        scored = results.of(sample.name)
        found = Detections(scored.boxes, scored.scores, scored.labels, results.classes)
        pairs.append((sample, found[found.scores > record.threshold]))
    write_sheet(path, pairs, record, scores=True)
