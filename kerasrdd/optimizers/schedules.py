"""Learning-rate schedules: the default optimiser's, and the papers'."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import keras
from keras import ops

from kerasrdd.layers.base import Tensor
from kerasrdd.optimizers.conv_muon import ConvMuon
from kerasrdd.optimizers.loss_scaling import inner_optimizer

WARM_UP, FINAL_SHARE = 0.03, 0.01
FIRST_SHARE = 1 / 50
FULL_BATCH = 8
FULL_RATE_STEPS, LENGTH_EXPONENT = 2000, 1 / 3
LEAST_CHANGE = 0.02  # setting the rate makes a GPU wait, so smaller changes are saved up
UNKNOWN_EPOCH_STEPS = 300  # what a source of unknown length counts as, during its first pass


def default_optimizer_of(model: keras.Model) -> ConvMuon | None:
    optimizer = inner_optimizer(model)
    return optimizer if isinstance(optimizer, ConvMuon) else None


def rate_share(done: float, total_steps: float) -> float:
    """Returns the share of the full rate, when `done` of a run of this length has passed."""
    peak = (FULL_RATE_STEPS / max(total_steps, FULL_RATE_STEPS)) ** LENGTH_EXPONENT
    return peak * max(min(done / WARM_UP, (1 - done) / (1 - WARM_UP)), FINAL_SHARE)


class Progress(Protocol):
    """How far training has come."""

    progress: float  # from 0 to 1
    steps: int
    rate_share: float


class Schedule(keras.callbacks.Callback):
    """Warms `ConvMuon`'s rate up, then lowers it in a line to almost nothing as `fit` ends.

    A run of over `FULL_RATE_STEPS` has a lower peak, since its weights have longer to wander.

    Args:
        run: Tells how far training has come. By default `fit`'s own steps and epochs do.
        batch_size: Over all devices, if known. Below eight the rate falls with its root, so that
            the weights wander as far for each image seen.
    """

    def __init__(self, run: Progress | None = None, batch_size: int | None = None) -> None:
        super().__init__()
        self.run = run
        self.peak = math.sqrt(min((batch_size or FULL_BATCH) / FULL_BATCH, 1))

    def on_train_begin(self, logs: Any = None) -> None:
        self.steps, self.batch, self.share = self.params["steps"], 0, 0.0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.epoch = epoch

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.batch = batch
        if self.run is None:
            share = self.peak * rate_share(*self._progress_of_fit())
        else:
            done = self.run.progress
            total_steps = self.run.steps / done if done else 0.0
            share = self.peak * self.run.rate_share * rate_share(done, total_steps)
        if abs(share - self.share) > LEAST_CHANGE * self.share:
            self._set(share)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.steps = self.steps or max(self.batch, 1)

    def on_train_end(self, logs: Any = None) -> None:
        self._set(1.0)

    def _progress_of_fit(self) -> tuple[float, float]:
        """Returns the share that is done, and the steps in all."""
        steps = self.steps or max(UNKNOWN_EPOCH_STEPS, 2 * self.batch)
        epochs = self.params["epochs"]
        return float((self.epoch + (self.batch + 0.5) / steps) / epochs), steps * epochs

    def _set(self, share: float) -> None:
        self.share = share
        if optimizer := default_optimizer_of(self.model):
            optimizer.scheduled.assign(share)


@keras.saving.register_keras_serializable("kerasrdd")
class StepSchedule(keras.optimizers.schedules.LearningRateSchedule):
    """The papers' schedule: a warm-up from a fiftieth, then drops, each as [step, new rate]."""

    def __init__(self, rate: float, warm_up_steps: int, drops: Sequence[Sequence[float]]) -> None:
        self.rate, self.warm_up_steps, self.drops = rate, warm_up_steps, sorted(map(list, drops))

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32")
        warmth = ops.minimum(step / self.warm_up_steps, 1.0) if self.warm_up_steps else 1.0
        rate = self.rate * (FIRST_SHARE + (1 - FIRST_SHARE) * warmth)
        for start, lower in self.drops:
            rate = ops.where(step >= start, lower, rate)
        return rate

    def get_config(self) -> dict[str, Any]:
        return {"rate": self.rate, "warm_up_steps": self.warm_up_steps, "drops": self.drops}
