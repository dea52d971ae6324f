"""`kerasrdd.train`."""

import os
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal

from kerasrdd.data import Augmentation, Dataset
from kerasrdd.files import PathLike
from kerasrdd.training.job import prepared
from kerasrdd.training.recipe import Recipe, Sgd, Source
from kerasrdd.training.splits import Data

if TYPE_CHECKING:
    import keras

    from kerasrdd.models import Detector


def train(
    data: Data | Sequence[Data],
    output: PathLike,
    val: Dataset | None = None,
    recipe: str | None = None,
    resume: bool = False,
    *,
    callbacks: "Sequence[keras.callbacks.Callback] | None" = None,
    model: PathLike | None = None,
    arguments: dict[str, Any] | None = None,
    split: str | None = None,
    val_split: str | None = None,
    boxes: Literal["oriented", "upright"] | None = None,
    format: str | None = None,
    classes: dict[str, str] | None = None,
    sources: Sequence[Source | Mapping[str, Any]] | None = None,
    bands: Sequence[int] | Literal["all"] | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    learning_rate: float | None = None,
    backbone_rate: float | None = None,
    sgd: Sgd | dict[str, Any] | None = None,
    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] | None = None,
    scale: float | None = None,
    long_side: int | None = None,
    tile_size: int | None = None,
    halvings: int | None = None,
    finds_scale: bool | None = None,
    metres_per_pixel: float | None = None,
    threshold: float | None = None,
    augmentation: Augmentation | dict[str, Any] | None = None,
) -> "Detector":
    """Does what `kerasrdd train` does, and returns the best model.

    A setting left at None is the recipe's, or else is chosen from the data.

    Args:
        data: A dataset's folder, or a dataset; or a list of them, to combine.
        output: The run's folder.
        val: The images to validate on, in place of the folder's split or a held-out tenth.
        recipe: A recipe's name, or a TOML file.
        resume: Whether to go on with the run in `output`.
        callbacks: Keras's. Each validation ends one of their epochs, with `loss`, `val_ap50` and
            the like in its logs. One that stops training finishes the run.
        model: An architecture, or a trained model as `load` takes it.
        arguments: For an architecture's constructor.
        split: The images to train on; by default `train`.
        val_split: The images to validate on; by default `val`. "none" uses none.
        boxes: Reads the labels as this kind of box.
        format: The labels to read, where a folder holds several kinds.
        classes: The classes to keep, each with the name to learn it by.
        sources: Datasets within `data`, each with its own splits, classes and weight.
        bands: The images' bands to use, counted from one; or "all".
        epochs: The run's length; by default 60, or more for a small dataset.
        steps: In place of `epochs`.
        minutes: In place of `epochs`. It bounds the whole call.
        batch_size: Tiles in a step, over all devices; by default 8, or more on a GPU.
        seed: Of the tiles, the new weights and the held-out images.
        learning_rate: The peak rate.
        backbone_rate: The backbone's share of that rate.
        sgd: The papers' optimiser, in place of `ConvMuon`.
        precision: Keras's policy; by default the fastest that the device has.
        scale, long_side, tile_size, halvings, finds_scale, metres_per_pixel: See `Record`.
        threshold: The model's default one; by default that of the best validation F1.
        augmentation: How tiles are varied.

    Example:
        >>> stop = keras.callbacks.EarlyStopping("val_ap50", patience=3)
        >>> model = kerasrdd.train("ships/", "runs/ships", minutes=10, callbacks=[stop])
    """
    given = dict(locals())
    settings = {setting.name: given.get(setting.name) for setting in fields(Recipe)}
    started = time.monotonic()
    datasets = [data] if isinstance(data, str | os.PathLike | Dataset) else data
    with prepared(datasets, output, val, recipe, resume, settings) as job:
        from kerasrdd.models import load
        from kerasrdd.models.gpu import unused_gpu_notice
        from kerasrdd.training import run

        if notice := unused_gpu_notice():
            _Lines().say(notice)
        run.train(job, started, _Lines(), callbacks or ())
        return load(job.folder.model)


class _Lines:
    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def show(self, done: float, status: str) -> None:
        """Each pause prints a line, which is enough for a log or a notebook."""
