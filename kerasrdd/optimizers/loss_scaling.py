"""Half precision's loss scaling: safe on several devices, and no bar to resuming without it."""

import zipfile
from pathlib import Path
from typing import Any

import h5py
import keras
from keras import ops

from kerasrdd.layers.base import Tensor
from kerasrdd.losses.replicas import over_replicas


@keras.saving.register_keras_serializable("kerasrdd")
class SharedLossScale(keras.optimizers.LossScaleOptimizer):
    """Skips a step that overflowed on any device. Keras's own looks at the first alone."""

    def check_finite(self, grads: list[Tensor]) -> Tensor:
        overflowed = ops.logical_not(super().check_finite(grads))
        return ops.equal(over_replicas(overflowed), 0)


def inner_optimizer(model: keras.Model) -> Any:
    """Returns the optimiser that takes the steps, if the model is compiled."""
    optimizer = getattr(model, "optimizer", None)
    return getattr(optimizer, "inner_optimizer", optimizer)


def share_loss_scale(model: keras.Model) -> None:
    """Replaces Keras's loss scaling on a freshly compiled model."""
    scaling = model.optimizer
    if type(scaling) is keras.optimizers.LossScaleOptimizer and not scaling.built:
        model.optimizer = SharedLossScale(
            scaling.inner_optimizer,
            scaling.initial_scale,
            scaling.dynamic_growth_steps,
            name=scaling.name,
        )


def restore_optimizer(model: keras.Model, path: Path) -> None:
    """Keras drops an optimiser's state if it was saved with loss scaling, and opened without.

    It does the same the other way round.
    """
    optimizer = inner_optimizer(model)
    if optimizer is None:
        return
    with (
        zipfile.ZipFile(path) as archive,
        archive.open("model.weights.h5") as stream,
        h5py.File(stream) as weights,
    ):
        saved_with_scaling = "optimizer/inner_optimizer" in weights
        if saved_with_scaling == (optimizer is not model.optimizer):
            return
        stored = weights[
            "optimizer/inner_optimizer/vars" if saved_with_scaling else "optimizer/vars"
        ]
        if len(stored) == len(optimizer.variables):  # or else it had taken no step yet
            for index, variable in enumerate(optimizer.variables):
                variable.assign(stored[str(index)][()])
