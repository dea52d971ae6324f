"""Trains a model by a recipe, from the start or from a run's checkpoint."""

import math
import re
from dataclasses import replace
from typing import Any

import keras

from kerasrdd import models, presets
from kerasrdd.data.batches import epoch_length
from kerasrdd.errors import InputError
from kerasrdd.models import Detector
from kerasrdd.models.schedule import Schedule
from kerasrdd.training.folder import RunFolder
from kerasrdd.training.optimizers import optimizer_for
from kerasrdd.training.recipe import Recipe
from kerasrdd.training.splits import Splits
from kerasrdd.training.supervisor import Reporter, Supervisor

DEFAULT_EPOCHS, LEAST_DEFAULT_STEPS = 60, 1000
ENDLESS = 10**9


def train(
    splits: Splits, recipe: Recipe, folder: RunFolder, started: float, reporter: Reporter
) -> dict[str, Any]:
    """Returns the best model's row of the log. `recipe.minutes` count from `started`."""
    state = folder.read_state()
    if state.progress >= 1:
        reporter.say(f"{folder.path} has finished training already")
        return state.best or {}
    keras.utils.set_random_seed(recipe.seed)
    name = recipe.model or ("hisfcos_nano" if splits.train.upright else "hisrdd_nano")
    model = models.load(folder.checkpoint) if state.steps else _new_model(splits, recipe, name)
    record = model.record
    size = f"a long side of {record.long_side}" if record.long_side else f"scale {record.scale:g}"
    reporter.say(
        f"Training {name} on {splits.description}, at {size}, in {record.tile_size} px tiles"
    )
    tiles = splits.train.pipeline(
        model, recipe.batch_size, recipe.augmentation or True, recipe.seed + state.steps
    )
    epoch_steps = epoch_length(splits.train.samples, recipe.batch_size)
    total_steps = deadline = None
    if recipe.minutes:
        deadline = started + 60 * recipe.minutes * (1 - state.progress)
    else:
        default_epochs = max(DEFAULT_EPOCHS, math.ceil(LEAST_DEFAULT_STEPS / epoch_steps))
        total_steps = recipe.steps or (recipe.epochs or default_epochs) * epoch_steps
    supervisor = Supervisor(
        folder,
        state,
        splits.val,
        epoch_steps,
        total_steps,
        deadline,
        recipe.threshold is None,
        reporter,
    )
    folder.write_recipe(recipe)
    try:
        model.fit(
            tiles.repeat(),
            steps_per_epoch=epoch_steps,
            epochs=ENDLESS,
            callbacks=[Schedule(lambda: state.progress), supervisor],
            verbose=0,
        )
    except Exception as error:
        if not folder.checkpoint.exists():
            folder.settings.unlink()  # nothing was learned, so the folder is free for another try
        # tf.data wraps what our readers raise in a page of its own.
        if cause := re.search(r"InputError: (.*)", str(error)):
            raise InputError(cause[1]) from error
        raise
    return state.best or {}


def _new_model(splits: Splits, recipe: Recipe, name: str) -> Detector:
    classes = sorted({*splits.train.classes, *(splits.val.classes if splits.val else ())})
    if name in presets.ARCHITECTURES:
        kind, arguments = presets.ARCHITECTURES[name]
        try:
            model: Detector = getattr(models, kind)(classes, **arguments | recipe.arguments)
        except (TypeError, ValueError) as error:
            raise InputError(f"can't build {name}: {str(error).splitlines()[0]}") from error
    elif recipe.arguments:
        raise InputError(f"{name} is built already, so the recipe can't give it arguments")
    else:
        model = models.load(name, classes=classes)
    model.adapt(splits.train, recipe.scale, recipe.long_side)
    chosen: dict[str, Any] = {"tile_size": recipe.tile_size, "threshold": recipe.threshold}
    model.record = replace(model.record, **{k: v for k, v in chosen.items() if v is not None})
    model.compile(optimizer_for(recipe))
    return model
