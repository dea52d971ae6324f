"""A model as a folder in a preset's form: a description, weights and a card."""

import json
import logging
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors
import safetensors.numpy

from kerasrdd.errors import InputError
from kerasrdd.files import atomic_path, write_atomically
from kerasrdd.inference.int8.calibration import Calibration
from kerasrdd.models.card import card_of
from kerasrdd.models.fitting import Fitting
from kerasrdd.models.vetting import check_named_objects
from kerasrdd.presets import CARD, DESCRIPTION, RUN_MODEL, WEIGHTS
from kerasrdd.stamps import is_ours, write_stamped

ORDER = "order"  # of the weights, since a layer that has no name gets another in each program
CALIBRATION = "calibration"


def save_folder(model: Fitting, folder: Path, overwrite: bool) -> None:
    """A new folder appears whole. In an old one, a card that its user wrote or edited is kept."""
    if folder.is_file():
        raise InputError(f"{folder}: is a file; name a folder, or a .keras file")
    if (folder / RUN_MODEL).exists():
        raise InputError(f"{folder}: holds a run; name a folder of its own")
    if not overwrite and any((folder / name).exists() for name in (DESCRIPTION, WEIGHTS)):
        raise InputError(f"{folder}: holds a model already")
    description = {"licence": model.terms, **description_of(model)}
    try:
        check_named_objects(description["model"]["config"])
    except InputError as error:
        raise InputError(f"{folder}: not written, as nobody could load it: {error}") from error
    if folder.exists():
        _fill(folder, model, description)
        return
    with atomic_path(folder) as draft:
        _fill(draft, model, description)


def description_of(model: Fitting) -> dict[str, Any]:
    """Returns the entries of a `preset.json` that come from the model itself."""
    return {
        "parameters": model.count_params(),
        "model": {
            "class_name": type(model).__name__,
            "registered_name": keras.saving.get_registered_name(type(model)),
            "config": model.get_config(),
        },
    }


def write_description(folder: Path, description: dict[str, Any]) -> None:
    write_atomically(folder / DESCRIPTION, json.dumps(description, indent=2) + "\n")


def write_weights(folder: Path, model: Fitting, half: bool = False) -> None:
    weights = {name: np.array(w.numpy(), order="C") for name, w in model.named_weights().items()}
    if half:
        weights = {name: value.astype(np.float16) for name, value in weights.items()}
    if not all(np.isfinite(value).all() for value in weights.values()):
        fault = "don't fit in half precision" if half else "are not all finite"
        raise InputError(f"{folder}: not written, as the model's weights {fault}")
    notes = {ORDER: json.dumps(list(weights))}
    if calibration := model.calibration:
        notes[CALIBRATION] = calibration.to_json()
    content = safetensors.numpy.save(weights, notes)
    write_atomically(folder / WEIGHTS, content)


def read_weights(path: Path, model: Fitting) -> None:
    """Fills `model`, whose weights must be just those of the file."""
    named = model.named_weights()
    with safetensors.safe_open(path, "numpy") as file:
        notes = file.metadata() or {}
        order = notes.get(ORDER)
        names = json.loads(order) if order else list(named)
        if len(names) != len(named) or set(names) != set(file.keys()):
            raise InputError(f"{path.name} holds the weights of another model")
        for name, weight in zip(names, named.values(), strict=True):
            weight.assign(file.get_tensor(name).astype(weight.dtype))
    if CALIBRATION in notes:
        model.calibration = Calibration.from_json(notes[CALIBRATION])


def _fill(folder: Path, model: Fitting, description: dict[str, Any]) -> None:
    write_weights(folder, model)
    write_description(folder, description)
    card = folder / CARD
    if card.exists() and not is_ours(card):
        logging.getLogger("kerasrdd").warning(
            "%s is your own, and was kept. Check that it fits this model and its terms.", card
        )
    else:
        write_stamped(card, card_of(model))
