"""Opens presets, shared and saved models, and gives a trained model new classes."""

import json
import os
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras

from kerasrdd import presets
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.models.detector import Detector
from kerasrdd.models.new_classes import with_classes
from kerasrdd.models.sharing import read_weights
from kerasrdd.models.vetting import check_named_objects
from kerasrdd.optimizers.loss_scaling import restore_optimizer
from kerasrdd.record import check_format_version

MAX_CONFIG_BYTES, MAX_UNPACKED_BYTES = 16 * 2**20, 8 * 2**30


def load(model: PathLike, classes: Sequence[str] | None = None) -> Detector:
    """Returns a trained detector. No code is run from its files.

    Args:
        model: A preset's name, a `.keras` file, a run's folder, a shared model's folder, or
            `hf://user/name`.
        classes: New class names, to fine-tune on. Only their score outputs start afresh, and a
            name that the model knows, in any case or punctuation, keeps its own.

    Example:
        >>> model = kerasrdd.load("runs/ships")
    """
    first, *weights = presets.files_of(model)
    with _opening(first):
        if weights:
            detector = _load_folder(first, weights[0])
            detector.initialised_from = _origin(model, first.parent)
        else:
            detector = _load_file(first)
    if classes is None or list(classes) == detector.classes:
        return detector
    return with_classes(detector, classes)


def _load_folder(description: Path, weights: Path) -> Detector:
    _check_sizes(description.stat().st_size, weights.stat().st_size)
    preset = json.loads(description.read_bytes())
    kind = _detector_class(preset["model"])
    check_named_objects(preset["model"]["config"])
    detector = kind.from_config(preset["model"]["config"])
    read_weights(weights, detector)
    if preset.get("licence"):
        detector.terms = str(preset["licence"])
    return detector


def _load_file(path: Path) -> Detector:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        _check_sizes(archive.getinfo("config.json").file_size, unpacked)
        _detector_class(json.loads(archive.read("config.json")))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Skipping variable loading for optimizer")
        detector: Detector = keras.saving.load_model(path, safe_mode=True)
    restore_optimizer(detector, path)
    return detector


def _origin(model: PathLike, folder: Path) -> str:
    """It goes into the cards of models that are trained from this one, so it holds no path."""
    if model in presets.names():
        return f"the preset {model}"
    on_hub = os.fspath(model).startswith(presets.HUB_PREFIX)
    return f"the shared model {model if on_hub else folder.resolve().name}"


def _detector_class(described: dict[str, Any]) -> type[Detector]:
    kind = keras.saving.get_registered_object(described.get("registered_name"))
    if not (isinstance(kind, type) and issubclass(kind, Detector)):
        raise InputError(
            f"holds a {str(described['class_name'])[:80]}, not a kerasrdd detector; "
            "if it is a class of your own, import that first"
        )
    check_format_version(described["config"]["format_version"], "the model")
    return kind


def _check_sizes(settings: int, weights: int) -> None:
    if weights > MAX_UNPACKED_BYTES or settings > MAX_CONFIG_BYTES:
        raise InputError("over the limit of 8 GB of weights or 16 MB of settings")


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    """Makes any failure one line that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # a damaged file fails in Keras, HDF5 or zlib, each its own way
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(f"{path}: not a model that can be opened: {cause}") from error
