"""Shows a run to users' callbacks as epochs, each of which ends with a validation."""

from collections.abc import Sequence
from typing import Any

import keras


class Relay(keras.callbacks.Callback):
    """Hands on `fit`'s steps itself. The pacer, which knows the epochs, tells it the rest."""

    def __init__(self, callbacks: Sequence[keras.callbacks.Callback]) -> None:
        super().__init__()
        self.given = list(callbacks)
        self.epoch: int | None = None  # the one that is under way
        self.step = 0
        self.logs: dict[str, float] = {}
        for callback in self.given:
            _prefer_higher_ap(callback)

    def begin(self, epochs: int, steps: int | None) -> None:
        self.callbacks = keras.callbacks.CallbackList(
            self.given, model=self.model, epochs=epochs, steps=steps, verbose=0
        )
        self.callbacks.on_train_begin()

    def begin_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        self.step = 0
        self.callbacks.on_epoch_begin(epoch)

    def end_epoch(self, row: dict[str, float]) -> None:
        """Takes a row of the run's log. Its `epoch` is renamed, since CSVLogger has its own."""
        self.logs = dict(row)
        self.logs["epochs_trained"] = self.logs.pop("epoch")
        self.callbacks.on_epoch_end(self.epoch, self.logs)
        self.epoch = None

    def end(self) -> None:
        self.callbacks.on_train_end(self.logs)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self.epoch is not None:
            self.callbacks.on_train_batch_begin(self.step, logs)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.epoch is not None:
            self.callbacks.on_train_batch_end(self.step, logs)
            self.step += 1


def _prefer_higher_ap(callback: keras.callbacks.Callback) -> None:
    """Keras can't tell which way an AP improves, and would raise at the first validation."""
    watches_ap = str(getattr(callback, "monitor", "")).startswith("val_ap")
    if watches_ap and getattr(callback, "mode", None) == "auto":
        callback.mode = "max"
