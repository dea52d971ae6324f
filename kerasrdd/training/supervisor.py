"""The callback that paces a run, validates it and saves it."""

import math
import time
from dataclasses import replace
from typing import Any, Protocol

import keras

from kerasrdd.data import Dataset
from kerasrdd.errors import InputError
from kerasrdd.evaluation.scoring import matched, results_of
from kerasrdd.evaluation.voc import FIGURES
from kerasrdd.training.folder import RunFolder, RunState

# A pause validates and saves. Pauses are spaced so as to take a small share of the run.
TRAINING_PER_PAUSE, LEAST_SECONDS_BETWEEN = 25, 60.0
FIRST_PAUSE_SECONDS, SECONDS_PER_IMAGE = 6.0, 0.05  # a guess, until a pause has been timed
EXIT_SECONDS = 4.0
THRESHOLD_RANGE = (0.05, 0.7)


class Reporter(Protocol):
    def say(self, message: str) -> None: ...

    def show(self, done: float, status: str) -> None: ...


class Supervisor(keras.callbacks.Callback):
    """Ends `fit` after `total_steps`, or soon enough to have saved by `deadline`.

    Args:
        deadline: A time on `time.monotonic`'s clock.
        choose_threshold: Whether the model's default threshold comes from validation.
    """

    def __init__(
        self,
        folder: RunFolder,
        state: RunState,
        val: Dataset | None,
        epoch_steps: int,
        total_steps: int | None,
        deadline: float | None,
        choose_threshold: bool,
        reporter: Reporter,
    ) -> None:
        super().__init__()
        self.folder, self.state, self.val, self.reporter = folder, state, val, reporter
        self.epoch_steps, self.total_steps, self.deadline = epoch_steps, total_steps, deadline
        self.choose_threshold = choose_threshold
        self.pause_seconds = FIRST_PAUSE_SECONDS + SECONDS_PER_IMAGE * len(val or ())
        self.last_step: float | None = None
        self.next_pause = time.monotonic() + LEAST_SECONDS_BETWEEN
        self.losses: list[float] = []
        self.loss_sum = 0.0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.loss_sum = 0.0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        # Keras reports the mean since the epoch began.
        loss_sum = float(logs["loss"]) * (batch + 1)
        if not math.isfinite(loss_sum):
            raise InputError("the loss is no longer a number; train with a lower learning_rate")
        self.losses.append(loss_sum - self.loss_sum)
        self.loss_sum = loss_sum
        self._advance()
        epoch = self.state.steps / self.epoch_steps
        self.reporter.show(self.state.progress, f"epoch {epoch:.1f}, loss {logs['loss']:.3f}")
        self.model.stop_training = self.state.progress >= 1
        now = time.monotonic()
        time_for_another = self.deadline is None or self.deadline - now > 4 * self.pause_seconds
        if self.model.stop_training or (now > self.next_pause and time_for_another):
            self._pause(epoch)
            self.pause_seconds = time.monotonic() - now
            wait = max(TRAINING_PER_PAUSE * self.pause_seconds, LEAST_SECONDS_BETWEEN)
            self.next_pause = time.monotonic() + wait

    def _advance(self) -> None:
        state, now = self.state, time.monotonic()
        state.steps += 1
        if self.total_steps is not None:
            state.progress = state.steps / self.total_steps
        elif self.deadline is not None:
            # The clock starts after the first step, which compiles the model.
            spent = now - (self.last_step or now)
            left = self.deadline - 2 * self.pause_seconds - EXIT_SECONDS - now
            share = spent / (spent + left) if left > 0 else 1.0
            state.progress = 1 - (1 - state.progress) * (1 - share)
        self.last_step = now

    def _pause(self, epoch: float) -> None:
        row = {"epoch": round(epoch, 2), "loss": sum(self.losses) / len(self.losses)}
        self.losses = []
        if self.val is not None:
            scorer = matched(results_of(self.model, self.val), self.val)
            row |= {f"val_{key}": scorer.result()[key] for key in FIGURES}
            if self.choose_threshold and (threshold := scorer.best_threshold()):
                threshold = min(max(round(threshold, 2), THRESHOLD_RANGE[0]), THRESHOLD_RANGE[1])
                self.model.record = replace(self.model.record, threshold=threshold)
        if self.state.best is None or _merit(row) >= _merit(self.state.best):
            self.state.best = row
            self.model.save(self.folder.model)
        self.state.log.append(row)
        self.folder.write_checkpoint(self.model, self.state)
        figures = (f"{key} {value:.3f}" for key, value in row.items() if key != "epoch")
        self.reporter.say(f"epoch {epoch:.1f}: {', '.join(figures)}")


def _merit(row: dict[str, float]) -> float:
    """Counts both finding objects and boxing them well. Without validation the latest wins."""
    return row.get("val_ap50", 0) + row.get("val_ap75", 0)
