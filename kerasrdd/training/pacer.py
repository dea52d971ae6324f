"""The callback that paces a run, validates it and saves it."""

import threading
import time
from dataclasses import replace
from typing import Any, NamedTuple

import keras

from kerasrdd.evaluation.voc import FIGURES
from kerasrdd.training.job import Job, Reporter
from kerasrdd.training.recovery import Recovery
from kerasrdd.training.report import Validation, validate
from kerasrdd.training.run_folder import RunState

# Pauses, to validate or only to save, are spaced so as to take a small share of the run.
TRAINING_PER_VALIDATION, TRAINING_PER_SAVE, LEAST_SECONDS_BETWEEN = 25, 50, 60.0
FIRST_PAUSE_SECONDS, SECONDS_PER_IMAGE = 6.0, 0.05  # a guess, until a pause has been timed
EXIT_SECONDS = 7.0  # for the report, and for the process to end
SECONDS_PER_READING, MOST_READINGS = 2.0, 200
MOST_VALIDATIONS = 12
RATE_CUT = 0.6  # each time that the run blows up
THRESHOLD_RANGE = (0.05, 0.7)


class Pace(NamedTuple):
    """A run ends after `total_steps`, or by `deadline` on `time.monotonic`'s clock."""

    epoch_steps: int
    total_steps: int | None = None
    deadline: float | None = None


class Pacer(keras.callbacks.Callback):
    """Works before steps and seldom reads the loss, so that a GPU never waits for Python."""

    def __init__(
        self,
        job: Job,
        state: RunState,
        pace: Pace,
        reporter: Reporter,
        interrupted: threading.Event,
    ) -> None:
        super().__init__()
        self.interrupted = interrupted
        self.job, self.state, self.pace, self.reporter = job, state, pace, reporter
        self.best: Validation | None = None
        self.pause_seconds = FIRST_PAUSE_SECONDS + SECONDS_PER_IMAGE * len(job.splits.val or ())
        self.last_step: float | None = None
        self.next_reading = 0.0
        self.next_progress = state.progress + 1 / MOST_VALIDATIONS
        self.next_save = self.next_validation = time.monotonic() + LEAST_SECONDS_BETWEEN
        self.steps_read = state.steps
        self.readings: list[tuple[int, float]] = []  # steps and their mean loss, since the last row

    @property
    def epoch(self) -> float:
        return round(self.state.steps / self.pace.epoch_steps, 2)

    def on_train_begin(self, logs: Any = None) -> None:
        if not self.model.optimizer.built:
            self.model.optimizer.build(self.model.trainable_variables)
        self.recovery = Recovery(self.model)
        self.recovery.take_snapshot()

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        now, deadline = time.monotonic(), self.pace.deadline
        if batch and now > min(self.next_reading, self.next_save):
            self._read_loss()
            self.next_reading = now + SECONDS_PER_READING
            time_for_another = deadline is None or deadline - now > 4 * self.pause_seconds
            due = now > self.next_validation and self.state.progress >= self.next_progress
            if due and time_for_another:
                self.next_progress = self.state.progress + 1 / MOST_VALIDATIONS
                self._validate()
                self.pause_seconds = time.monotonic() - now
                # The first also compiles, so it overstates what the next will cost.
                share = 1 if len(self.state.log) > 1 else 0.3
                self.next_validation = _after(share * TRAINING_PER_VALIDATION * self.pause_seconds)
            if now > self.next_save:
                self._save()
        self._advance(batch)
        if self.state.progress >= 1 or self.interrupted.is_set():
            self.model.stop_training = True  # once the step that is beginning has ended

    def on_train_end(self, logs: Any = None) -> None:
        self._read_loss()
        if self.state.progress >= 1:
            self._validate()
        else:
            self._save()
            self.reporter.say(f"Stopped, and saved in {self.job.folder.path}; go on with --resume")

    def _advance(self, batch: int) -> None:
        state, pace, now = self.state, self.pace, time.monotonic()
        state.steps += 1
        if pace.total_steps is not None:
            state.progress = state.steps / pace.total_steps
        elif pace.deadline is not None:
            # The clock starts after the first step, which compiles the model.
            spent = now - self.last_step if self.last_step and batch > 1 else 0.0
            left = pace.deadline - 1.3 * self.pause_seconds - EXIT_SECONDS - now
            share = spent / (spent + left) if left > 0 else 1.0
            state.progress = 1 - (1 - state.progress) * (1 - share)
        self.last_step = now

    def _read_loss(self) -> None:
        state, loss = self.state, float(self.model.get_metrics_result()["loss"])
        self.model.reset_metrics()
        steps, self.steps_read = state.steps - self.steps_read, state.steps
        if self.recovery.has_blown_up(steps, loss):
            self.recovery.go_back()
            state.rate_share *= RATE_CUT
            self.reporter.say(
                f"epoch {self.epoch:.1f}: the loss rose to {loss:.3g}, so the run has gone back "
                "to its last good weights, at a lower rate"
            )
            return
        self.readings.append((steps, loss))
        if len(state.losses) <= state.progress * MOST_READINGS:
            state.losses.append([self.epoch, loss])
        self.reporter.show(state.progress, f"epoch {self.epoch:.1f}, loss {loss:.3f}")

    def _validate(self) -> None:
        (splits, recipe, folder), model = self.job, self.model
        steps = sum(count for count, _ in self.readings)
        row = {"epoch": self.epoch}
        if steps:
            row["loss"] = sum(count * loss for count, loss in self.readings) / steps
        self.readings, validation = [], None
        if splits.val is not None:
            validation = validate(model, splits.val)
            figures, threshold = validation.scorer.result(), validation.scorer.best_threshold()
            row |= {f"val_{key}": figures[key] for key in FIGURES}
            if recipe.threshold is None and threshold:
                threshold = min(max(round(threshold, 2), THRESHOLD_RANGE[0]), THRESHOLD_RANGE[1])
                model.record = replace(model.record, threshold=threshold)
        if self.state.best is None or _merit(row) >= _merit(self.state.best):
            self.state.best = row
            self.best = validation and validation._replace(record=model.record)
            model.save(folder.model)
        self.state.log.append(row)
        self._save()
        shown = (f"{key} {value:.3f}" for key, value in row.items() if key != "epoch")
        self.reporter.say(f"epoch {self.epoch:.1f}: {', '.join(shown)}")

    def _save(self) -> None:
        started = time.monotonic()
        self.job.folder.write_checkpoint(self.model, self.state)
        self.next_save = _after(TRAINING_PER_SAVE * (time.monotonic() - started))


def _after(seconds: float) -> float:
    return time.monotonic() + max(seconds, LEAST_SECONDS_BETWEEN)


def _merit(row: dict[str, float]) -> float:
    """Counts both finding objects and boxing them well. Without validation the latest wins."""
    return row.get("val_ap50", 0) + row.get("val_ap75", 0)
