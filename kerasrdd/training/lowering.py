"""Calibrates a run's best model for 8 bits, as the run ends."""

import time

from kerasrdd.models import load
from kerasrdd.models.calibrating import LEAST_AP50, LEAST_OBJECTS, obstacle_to_calibrating
from kerasrdd.training.job import Job
from kerasrdd.training.validation import Validation

SAVING_SECONDS = 2.0


def calibrate_best(job: Job, best: Validation, seconds: float) -> str:
    """Saves the model again if it passes. Returns a line that says how `detect` will run it."""
    deadline = time.monotonic() + seconds - SAVING_SECONDS
    if reason := obstacle_to_calibrating() or _reason_not_to(best, seconds):
        return f"It is not calibrated for 8 bits: {reason}"
    model = load(job.folder.model)
    report = model.calibrate(job.splits.train, job.splits.val, seconds=deadline - time.monotonic())
    exact, lowered = (report["as_they_are"][name]["ap50"] for name in ("float32", "int8"))
    figures = f"on {report['images']} images, ap50 is {lowered:.3f} against {exact:.3f} in float32"
    if not report["int8"]:
        return f"8 bits were not shown to be safe, so `detect` won't use them: {figures}"
    model.save(job.folder.model)
    return f"`detect` will run it in 8 bits on a CPU: {figures}"


def _reason_not_to(best: Validation, seconds: float) -> str | None:
    if seconds <= SAVING_SECONDS:
        return "the run had no time for that"
    if best.scorer.counts.sum() < LEAST_OBJECTS or best.logs()["val_ap50"] < LEAST_AP50:
        return "it finds too few objects to check that on"
    return None
