"""The callback that paces a run, validates it and saves it."""

import math
import threading
import time
from collections import defaultdict
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from kerasrdd.training.job import Job, Reporter
from kerasrdd.training.recovery import Recovery
from kerasrdd.training.relay import Relay
from kerasrdd.training.report import describe
from kerasrdd.training.run_folder import RunState
from kerasrdd.training.timetable import MOST_VALIDATIONS, Pace, Timetable
from kerasrdd.training.validation import Validation, validate

TRAINING_PER_SAVE, LEAST_SECONDS_BETWEEN_SAVES = 50, 60.0
SECONDS_PER_READING, MOST_READINGS = 2.0, 200
RATE_CUT = 0.6  # each time that the run blows up
LEAST_NOISE, NOISE_OF_ONE_OBJECT = 0.02, 0.6  # in `_merit`


class Pacer(keras.callbacks.Callback):
    """Works before steps and seldom reads the loss, so that a GPU never waits for Python.

    Attributes:
        best: The best model's validation, if this process made it.
    """

    def __init__(
        self,
        job: Job,
        state: RunState,
        pace: Pace,
        reporter: Reporter,
        interrupted: threading.Event,
        relay: Relay | None = None,
    ) -> None:
        super().__init__()
        self.job = job
        self.state = state
        self.pace = pace
        self.reporter = reporter
        self.interrupted = interrupted
        self.relay = relay
        # What a callback counts, such as its patience, should not hang on the machine's speed.
        self.timetable = Timetable(pace, state, pace.steps_in_whole_epochs() if relay else None)
        self.val = job.splits.val and job.splits.val.in_fair_order()
        self.best: Validation | None = None
        self.stopped_at_validation = False
        self.next_reading = 0.0
        self.next_save = time.monotonic() + LEAST_SECONDS_BETWEEN_SAVES
        self.steps_read = state.steps
        # The steps since the log's last row, and the sum over them of the loss and of each term.
        self.steps_summed = 0
        self.sums: dict[str, float] = defaultdict(float)

    @property
    def epoch(self) -> float:
        return round(self.state.steps / self.pace.epoch_steps, 2)

    def on_train_begin(self, logs: Any = None) -> None:
        if not self.model.optimizer.built:
            self.model.optimizer.build(self.model.trainable_variables)
        self.recovery = Recovery(self.model)
        self.recovery.take_snapshot()
        if self.relay:
            interval, total = self.timetable.interval, self.pace.total_steps
            epochs = math.ceil(total / interval) if total and interval else MOST_VALIDATIONS
            self.relay.begin(epochs, interval)
            self.relay.begin_epoch(len(self.state.log))

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch:
            self._pause_if_due()
        self.timetable.count_step(batch)
        if self.state.progress >= 1 or self.interrupted.is_set():
            self.model.stop_training = True  # once the step that is beginning has ended

    def on_train_end(self, logs: Any = None) -> None:
        self._read_loss()
        if self.state.progress < 1 and self.interrupted.is_set():
            self._save()
            self.reporter.say(f"Stopped, and saved in {self.job.folder.path}; go on with --resume")
        else:
            self._finish()
        if self.relay:
            self.relay.end()

    def _pause_if_due(self) -> None:
        now = time.monotonic()
        validating = self.timetable.is_validation_due() and not self.interrupted.is_set()
        if validating or now > min(self.next_reading, self.next_save):
            self._read_loss()
            self.next_reading = now + SECONDS_PER_READING
        if validating:
            self._validate()
            self.stopped_at_validation = self.model.stop_training
            if self.relay and not self.stopped_at_validation:
                self.relay.begin_epoch(len(self.state.log))
        elif now > self.next_save:
            self._save()

    def _finish(self) -> None:
        if self.state.progress < 1:
            self.reporter.say(f"A callback has ended the run, {self.state.progress:.0%} through")
            self.state.progress = 1.0
        if self.stopped_at_validation:
            self._save()
        else:
            self._validate()

    def _read_loss(self) -> None:
        state = self.state
        means = {name: float(mean) for name, mean in self.model.get_metrics_result().items()}
        loss = means["loss"]
        self.model.reset_metrics()
        steps = state.steps - self.steps_read
        self.steps_read = state.steps
        if self.recovery.has_blown_up(steps, loss):
            self.recovery.go_back()
            state.rate_share *= RATE_CUT
            self.reporter.say(
                f"epoch {self.epoch:.1f}: the loss rose to {loss:.3g}, so the run has gone back "
                "to its last good weights, at a lower rate"
            )
            return
        self.steps_summed += steps
        for name, mean in means.items():
            self.sums[name] += steps * mean
        if len(state.losses) <= state.progress * MOST_READINGS:
            state.losses.append([self.epoch, loss])
        self.reporter.show(state.progress, f"epoch {self.epoch:.1f}, loss {loss:.3f}")

    def _validate(self) -> None:
        started = time.monotonic()
        row = {"epoch": self.epoch, **self._mean_losses()}
        validation = self._score()
        if validation:
            row |= {**validation.logs(), "threshold": validation.record.threshold}
        if self._is_best(row, validation):
            self.state.best = row
            self.best = validation
            self.model.save(self.job.folder.model)
        self.state.log.append(row)
        self._save()
        self.reporter.say(f"epoch {self.epoch:.1f}: {describe(row)}")
        if self.relay:
            self.relay.end_epoch(row)

        all_images_seconds = 0.0
        if validation and self.val and self.state.val_images:
            all_images_seconds = validation.seconds_per_image * len(self.val)
        self.timetable.note_validation(time.monotonic() - started, all_images_seconds)

    def _mean_losses(self) -> dict[str, float]:
        """Returns the loss and its terms since the last call."""
        means = {name: total / self.steps_summed for name, total in self.sums.items()}
        self.sums.clear()
        self.steps_summed = 0
        return means

    def _score(self) -> Validation | None:
        """The first validation settles how many images each one takes."""
        if not self.val:
            return None
        if self.state.log:
            images = replace(self.val, samples=self.val.samples[: self.state.val_images])
            validation = validate(self.model, images)
        else:
            validation = validate(self.model, self.val, self.timetable.seconds_for_images())
            if len(validation.images) < len(self.val):
                self.state.val_images = len(validation.images)
                self.reporter.say(
                    f"To leave time for training, each validation takes the same "
                    f"{self.state.val_images} of the {len(self.val)} images"
                )
        if self.job.recipe.threshold is None:
            validation = validation.with_best_threshold()
            self.model.record = validation.record
        return validation

    def _is_best(self, row: dict[str, float], validation: Validation | None) -> bool:
        if self.state.best is None:
            return True
        if self.state.val_images and validation:
            # On a part of the images an early model may lead by luck, so a later one may trail.
            noise = sampling_noise(validation.scorer.counts)
            return _merit(row) + noise >= max(map(_merit, self.state.log))
        return _merit(row) >= _merit(self.state.best)

    def _save(self) -> None:
        started = time.monotonic()
        self.job.folder.write_checkpoint(self.model, self.state)
        now = time.monotonic()
        self.next_save = now + max(TRAINING_PER_SAVE * (now - started), LEAST_SECONDS_BETWEEN_SAVES)


def sampling_noise(counts: np.ndarray) -> float:
    """Returns how far chance moves a merit over classes of so many objects."""
    present = counts[counts > 0]
    return max(NOISE_OF_ONE_OBJECT * math.sqrt(np.sum(1 / present)) / len(present), LEAST_NOISE)


def _merit(row: dict[str, float]) -> float:
    """Counts both finding objects and boxing them well. Without validation the latest wins."""
    return row.get("val_ap50", 0) + row.get("val_ap75", 0)
