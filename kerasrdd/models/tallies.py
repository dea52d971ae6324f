"""What `fit` counts as it goes: each term of the loss, and targets that can't be right.

A compiled step can't raise an error, so it counts faults and a callback reports them.
"""

from collections.abc import Callable, Mapping
from typing import Any

import keras
from keras import ops

from kerasrdd.errors import InputError
from kerasrdd.layers.base import Tensor
from kerasrdd.models.targets import FAULTS

STEPS_PER_CHECK = 32  # looking makes a GPU wait


class Tallies:
    """Not a Keras container, so that saved files hold nothing of it."""

    def __init__(self) -> None:
        self.faults = {name: keras.metrics.Sum(name) for name in FAULTS}
        self.terms: dict[str, keras.metrics.Mean] = {}

    @property
    def metrics(self) -> list[keras.Metric]:
        return [*self.terms.values(), *self.faults.values()]

    def expect_terms(self, loss: Callable[[], Mapping[str, Tensor]]) -> None:
        """Learns a loss's names by tracing it, since a step can't make variables as it runs."""
        names = _Traced(loss).compute_output_spec(keras.KerasTensor(()))
        self.terms = {name: keras.metrics.Mean(name) for name in names if name != "loss"}

    def add(self, terms: Mapping[str, Tensor], faults: Mapping[str, Tensor]) -> None:
        for name, metric in self.terms.items():
            metric.update_state(terms[name])
        for name, metric in self.faults.items():
            metric.update_state(ops.cast(faults[name], "float32"))

    def counts(self) -> dict[str, Any]:
        return {name: metric.result() for name, metric in self.faults.items()}


def refuse_faults(faults: Mapping[str, Any], class_count: int) -> None:
    for name, found in faults.items():
        if float(found):
            raise InputError(FAULTS[name].format(last=class_count - 1))


class TargetCheck(keras.callbacks.Callback):
    """Ends a `fit` whose targets have a fault. No step has learned from a faulty one."""

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch % STEPS_PER_CHECK == 1:
            self.model.check_targets()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.model.check_targets()


class _Traced(keras.Operation):
    def __init__(self, function: Callable[[], Any]) -> None:
        super().__init__()
        self.function = function

    def call(self, _: Tensor) -> Any:
        return self.function()
