"""Opens presets and saved models, and gives a trained model new classes."""

import json
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import safetensors.numpy

from kerasrdd import presets
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.models.detector import Detector
from kerasrdd.models.new_classes import with_classes
from kerasrdd.optimizers.loss_scaling import restore_optimizer
from kerasrdd.record import check_format_version

MAX_CONFIG_BYTES, MAX_UNPACKED_BYTES = 16 * 2**20, 8 * 2**30


def load(model: PathLike, classes: Sequence[str] | None = None) -> Detector:
    """Returns a trained detector, given a preset's name or a `.keras` file.

    Args:
        classes: New class names, to fine-tune on. Only their score outputs start afresh, and a
            name that the model knows, in any case or punctuation, keeps its own.
    """
    first, *_ = presets.files_of(model)
    detector = _load_preset(str(model)) if model in presets.names() else _load_file(first)
    if classes is None or list(classes) == detector.classes:
        return detector
    return with_classes(detector, classes)


def _load_preset(name: str) -> Detector:
    preset = presets.describe(name)
    detector: Detector = keras.saving.deserialize_keras_object(preset["model"])
    stored = safetensors.numpy.load_file(presets.ZOO / name / presets.WEIGHTS)
    for key, weight in detector.named_weights().items():
        weight.assign(stored[key].astype(np.float32))
    detector.initialised_from = f"the preset {name}"
    detector.terms = preset["licence"]
    return detector


def _load_file(path: Path) -> Detector:
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
            config_size = archive.getinfo("config.json").file_size
            if unpacked > MAX_UNPACKED_BYTES or config_size > MAX_CONFIG_BYTES:
                raise InputError(f"{path}: over the limit of 8 GB of weights or 16 MB of settings")
            config = json.loads(archive.read("config.json"))
        kind = keras.saving.get_registered_object(config.get("registered_name"))
        if not (isinstance(kind, type) and issubclass(kind, Detector)):
            raise InputError(f"{path}: holds a {config['class_name']}, not a kerasrdd detector")
        check_format_version(config["config"]["format_version"], path)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Skipping variable loading for optimizer")
            detector: Detector = keras.saving.load_model(path, safe_mode=True)
        restore_optimizer(detector, path)
    except InputError:
        raise
    except Exception as error:  # a damaged archive fails in Keras, HDF5 or zlib, each its own way
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(f"{path}: not a model that can be opened: {cause}") from error
    return detector
