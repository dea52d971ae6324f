"""Trains a model by a recipe, from the start or from a run's checkpoint."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import keras
import loky
import numpy as np

from kerasrdd import models, presets
from kerasrdd.data import Augmentation
from kerasrdd.data.batches import epoch_length
from kerasrdd.data.inspection import background_notice
from kerasrdd.data.sample import tile_count
from kerasrdd.errors import InputError
from kerasrdd.models import Detector
from kerasrdd.models.backend import (
    accelerators,
    all_accelerators,
    best_precision,
    on_tensorflow,
    precision,
)
from kerasrdd.names import distinct
from kerasrdd.optimizers.schedules import Schedule
from kerasrdd.training.batch_size import batch_size_for
from kerasrdd.training.choices import choose_model
from kerasrdd.training.interruption import deferred_interruption
from kerasrdd.training.job import Job, Reporter
from kerasrdd.training.optimizers import optimizer_for
from kerasrdd.training.pacer import Pacer
from kerasrdd.training.recipe import Recipe
from kerasrdd.training.relay import Relay
from kerasrdd.training.report import finish
from kerasrdd.training.splits import Splits
from kerasrdd.training.timetable import Pace

DEFAULT_EPOCHS, LEAST_DEFAULT_STEPS = 60, 1000
ENDLESS = 10**9
CORES_FOR_STEPS, LEAST_PROCESSES, MOST_PROCESSES = 2, 4, 16
RECORD_SETTINGS = ("tile_size", "threshold", "halvings", "finds_scale", "metres_per_pixel")


def train(
    job: Job, started: float, reporter: Reporter, callbacks: Sequence[keras.callbacks.Callback] = ()
) -> dict[str, Any]:
    """Returns the best model's row of the log. The recipe's minutes count from `started`."""
    splits, recipe, folder = job
    state = folder.read_state()
    if state.best is not None and not folder.model.exists():
        reporter.say(f"{folder.model} is gone, so the latest checkpoint takes its place")
        models.load(folder.checkpoint).save(folder.model)
        state.best = state.log[-1]
    if state.progress >= 1:
        reporter.say(f"{folder.path} has finished training already")
        if not (folder.curves.exists() and folder.report.exists()):
            return finish(job, state, reporter)
        return state.best or {}
    keras.utils.set_random_seed(recipe.seed)
    policy = recipe.precision or best_precision()
    batch_size = recipe.batch_size or state.batch_size
    with precision(policy), all_accelerators(batch_size):
        name = str(folder.checkpoint) if state.steps else recipe.model or choose_model(splits.train)
        model = models.load(name) if state.steps else _new_model(name, splits, recipe)
        augmentation = recipe.augmentation or splits.train.suited_to(model.anchors).augmentation()
        state.batch_size = batch_size = batch_size or _batch_size(job, model)
        reporter.say(_choices(job, name, model, augmentation, policy, batch_size))
        seed = recipe.seed + state.steps
        tiles = splits.train.pipeline(model, batch_size, augmentation, seed, _tile_processes())
        with deferred_interruption() as interrupted:
            pace = _pace(job, started, state.progress, batch_size)
            relay = Relay(callbacks) if callbacks else None
            pacer = Pacer(job, state, pace, reporter, interrupted, relay)
            own = [pacer, Schedule(state, batch_size), *([relay] if relay else [])]
            with _raising_reader_errors(tiles):
                # One endless epoch: the pacer ends it, and the pipeline never has to restart.
                model.fit(tiles.repeat(), steps_per_epoch=ENDLESS, callbacks=own, verbose=0)
    if state.progress < 1:
        raise KeyboardInterrupt  # the program's own handler of the signal has let it go on
    return finish(job, state, reporter, pacer.best, pacer.timetable.closing_seconds())


def _batch_size(job: Job, model: Detector) -> int:
    recipe = job.recipe
    run_tiles = math.inf
    if not (recipe.minutes or recipe.steps):
        run_tiles = (recipe.epochs or DEFAULT_EPOCHS) * tile_count(job.splits.train.samples)
    devices, tile_size = len(accelerators()), model.record.tile_size
    return batch_size_for(devices, model.count_params(), tile_size, run_tiles)


def _tile_processes() -> int:
    """On a CPU the step is the slow part, and with few cores threads do as well."""
    spare_cores = loky.cpu_count() - CORES_FOR_STEPS
    if not accelerators() or spare_cores < LEAST_PROCESSES:
        return 0
    return min(spare_cores, MOST_PROCESSES)


def _raising_reader_errors(tiles: Any) -> AbstractContextManager[None]:
    if not on_tensorflow():
        return nullcontext()
    from kerasrdd.data.tf_pipeline import raising_reader_errors

    return raising_reader_errors(tiles)


def _pace(job: Job, started: float, progress: float, batch_size: int) -> Pace:
    recipe = job.recipe
    epoch_steps = epoch_length(job.splits.train.samples, batch_size)
    if recipe.minutes:
        return Pace(epoch_steps, deadline=started + 60 * recipe.minutes * (1 - progress))
    default_epochs = max(DEFAULT_EPOCHS, math.ceil(LEAST_DEFAULT_STEPS / epoch_steps))
    return Pace(epoch_steps, recipe.steps or (recipe.epochs or default_epochs) * epoch_steps)


def _new_model(name: str, splits: Splits, recipe: Recipe) -> Detector:
    classes = sorted(distinct([*splits.train.classes, *(splits.val.classes if splits.val else ())]))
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
    model.adapt(splits.train, recipe.scale, recipe.long_side, recipe.bands)
    chosen = {name: getattr(recipe, name) for name in RECORD_SETTINGS}
    model.record = replace(model.record, **{k: v for k, v in chosen.items() if v is not None})
    model.compile(optimizer_for(recipe))
    return model


def _choices(
    job: Job, name: str, model: Detector, augmentation: Augmentation, policy: str, batch_size: int
) -> str:
    record = model.record
    size = f"a long side of {record.long_side}" if record.long_side else f"scale {record.scale:g}"
    if record.halvings:
        size += f" and {record.halvings} halving(s) of it"
    if record.metres_per_pixel:
        size += f" for {record.metres_per_pixel:g} m pixels"
    if record.bands:
        size += f", bands {','.join(map(str, record.bands))}"
    if record.stretch:
        ranges = np.reshape(record.stretch, (-1, 2))
        size += ", values from " + " and ".join(f"{low:g} to {high:g}" for low, high in ranges)
    turns = (
        f"turned up to {augmentation.rotation:g} degrees" if augmentation.rotation else "upright"
    )
    turns += ", with quarter turns" * augmentation.quarter_turns + ", mirrored" * augmentation.flip
    lines = [
        "Data:    " + job.splits.description.replace("\n", "\n         "),
        f"Model:   {name}, for {'upright' if model.anchors.upright else 'oriented'} boxes",
        f"Start:   {model.initialised_from}",
        *([f"Terms:   {model.terms}"] if model.terms else []),
        f"Images:  {size}, in {record.tile_size} px tiles, {turns}",
        f"Device:  {f'{len(accelerators())} GPU(s)' if accelerators() else 'CPU'}, in {policy}, "
        f"in batches of {batch_size}",
    ]
    if notice := background_notice(job.splits.train):
        lines.append(f"Labels:  {notice}")
    if problems := job.splits.train.problems:
        lines.append(f"Labels:  {len(problems)} left out or absent, such as {problems[0]}")
    if unseen := job.splits.unlearnable():
        lines.append(f"Classes: no training image holds {', '.join(unseen)}; expect an AP of 0")
    return "\n".join(lines)
