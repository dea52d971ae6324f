"""The optimiser that a recipe asks for."""

from typing import Any

import keras

from kerasrdd.models import ConvMuon
from kerasrdd.optimizers.schedules import StepSchedule
from kerasrdd.training.recipe import Recipe

MOMENTUM, SGD_RATE = 0.9, 0.001


def optimizer_for(recipe: Recipe) -> keras.Optimizer:
    if recipe.sgd is None:
        rates: dict[str, Any] = {
            "learning_rate": recipe.learning_rate,
            "backbone_rate": recipe.backbone_rate,
        }
        return ConvMuon(**{name: rate for name, rate in rates.items() if rate is not None})
    sgd = recipe.sgd
    return keras.optimizers.SGD(
        StepSchedule(recipe.learning_rate or SGD_RATE, sgd.warm_up_steps, sgd.drops),
        MOMENTUM,
        # PyTorch's decay passes through the momentum, which multiplies it; Keras's does not.
        weight_decay=sgd.weight_decay / (1 - MOMENTUM),
    )
