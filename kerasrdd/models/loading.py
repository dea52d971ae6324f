"""Opens presets and saved models, and gives a trained model new classes."""

import json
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
from kerasrdd.record import check_format_version

MAX_CONFIG_BYTES, MAX_UNPACKED_BYTES = 16 * 2**20, 8 * 2**30


def load(model: PathLike, classes: Sequence[str] | None = None) -> Detector:
    """Returns a trained detector, given a preset's name or a `.keras` file.

    Args:
        classes: New class names, to fine-tune on. Only their score outputs start afresh, and a
            name that the model knows keeps its own.
    """
    first, *_ = presets.files_of(model)
    detector = _load_preset(str(model)) if model in presets.names() else _load_file(first)
    if classes is None or list(classes) == detector.classes:
        return detector
    return _with_classes(detector, classes)


def _load_preset(name: str) -> Detector:
    detector: Detector = keras.saving.deserialize_keras_object(presets.describe(name)["model"])
    stored = safetensors.numpy.load_file(presets.ZOO / name / presets.WEIGHTS)
    for key, weight in detector.named_weights().items():
        weight.assign(stored[key].astype(np.float32))
    detector.initialised_from = f"the preset {name}"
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
        detector: Detector = keras.saving.load_model(path, safe_mode=True)
    except InputError:
        raise
    except Exception as error:  # a damaged archive fails in Keras, HDF5 or zlib, each its own way
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(f"{path}: not a model that can be opened: {cause}") from error
    return detector


def _with_classes(source: Detector, classes: Sequence[str]) -> Detector:
    config = source.get_config()
    config["record"]["classes"] = classes
    model = type(source).from_config(config)
    shared = [name for name in model.classes if name in source.classes]
    new, old = ([m.classes.index(name) for name in shared] for m in (model, source))
    for (name, weight), trained in zip(
        model.named_weights().items(), source.named_weights().values(), strict=True
    ):
        value = trained.numpy()
        if "/class_output/" in name:
            fresh = weight.numpy().reshape(*weight.shape[:-1], -1, len(model.classes))
            fresh[..., new] = value.reshape(*value.shape[:-1], -1, len(source.classes))[..., old]
            value = fresh.reshape(weight.shape)
        weight.assign(value)
    if untrained := [name for name in model.classes if name not in shared]:
        model.initialised_from += f", with random outputs for {', '.join(untrained)}"
    return model
