"""A detector as plain data, without its weights, and back."""

import json
from dataclasses import asdict, is_dataclass, replace
from typing import Any

import keras

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.codings import CODINGS, anchors_from, describe_anchors
from kerasrdd.errors import InputError
from kerasrdd.losses.saving import describe_loss, rebuild_loss
from kerasrdd.models.arguments import arguments_to_rebuild
from kerasrdd.models.fitting import Fitting
from kerasrdd.models.migration import migrated
from kerasrdd.models.start import rebuilding
from kerasrdd.record import FORMAT_VERSION, Record


def config_of(model: Fitting) -> dict[str, Any]:
    anchored = [name for name, value in model.arguments.items() if isinstance(value, Anchors)]
    arguments = {name: v for name, v in model.arguments.items() if name not in anchored}
    return {
        "format_version": FORMAT_VERSION,
        "name": model.name,
        "record": asdict(model.record),
        "initialised_from": model.initialised_from,
        "terms": model.terms,
        "anchors": _described(model.anchors),
        "anchor_arguments": anchored,
        "loss": describe_loss(model.detection_loss) if model.has_replaced_loss else None,
        "frozen": [index for index, weight in enumerate(model.weights) if not weight.trainable],
        "arguments": keras.saving.serialize_keras_object(arguments),
    }


def model_from(kind: type[Fitting], config: dict[str, Any], custom_objects: Any) -> Any:
    config = migrated(config)
    record = Record(**config["record"])
    arguments = config["arguments"]
    if keras.config.dtype_policy().name == "float32":
        arguments = _in_float32(arguments)
    saved = keras.saving.deserialize_keras_object(arguments, custom_objects)
    saved |= {name: _anchors_from(config["anchors"]) for name in config["anchor_arguments"]}
    with rebuilding(saved):
        model = kind(**arguments_to_rebuild(kind, saved, record.classes))
    model.name = config["name"]
    model.record = record
    model.initialised_from = config["initialised_from"]
    model.terms = config["terms"]
    if config["anchors"] not in (None, _described(model.anchors)):
        _restore_anchors(model, config["anchors"])
    if config["loss"] is not None:
        model.detection_loss = rebuild_loss(config["loss"])
    if "frozen" in config:
        for index, weight in enumerate(model.weights):
            weight.trainable = index not in config["frozen"]
    return model


def _in_float32(config: Any) -> Any:
    """A user's backbone is saved with its layers' policies, which must not outlast a mixed run."""
    if isinstance(config, list):
        return list(map(_in_float32, config))
    if not isinstance(config, dict):
        return config
    if config.get("class_name") == "DTypePolicy":
        return config | {"config": {"name": "float32"}}
    return {key: _in_float32(value) for key, value in config.items()}


def _described(anchors: Anchors) -> dict[str, Any]:
    """Returns the description as it comes back from a file, with lists for tuples."""
    return json.loads(json.dumps(describe_anchors(anchors), default=lambda array: array.tolist()))


def _anchors_from(description: dict[str, Any], like: Anchors | None = None) -> Anchors:
    """A user's own kind of anchors is known only from those that their constructor has made."""
    coding = description["coding"]
    if like is not None and type(like).__name__ == coding:
        return replace(like, **{k: _tupled(v) for k, v in description.items() if k != "coding"})
    if coding not in CODINGS:
        raise InputError(f"anchors of the kind {coding} must be made in the model's constructor")
    return anchors_from(description)


def _restore_anchors(model: Fitting, description: dict[str, Any]) -> None:
    """The weights were trained for the saved anchors, whichever the constructor makes now."""
    made = model.anchors
    model.anchors = _anchors_from(description, made)
    loss: Any = model.detection_loss
    if getattr(loss, "anchors", None) == made and is_dataclass(type(loss)):
        model.detection_loss = replace(loss, anchors=model.anchors)


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
