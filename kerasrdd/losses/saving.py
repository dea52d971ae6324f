"""Describes a model's loss for its file, and rebuilds it without running code from there."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, NoReturn, Self, cast

import keras

from kerasrdd.boxes.codings import anchors_from, describe_anchors
from kerasrdd.errors import InputError
from kerasrdd.layers.base import Tensor

# From targets, outputs and the padded image's height and width, to named loss terms.
DetectionLoss = Callable[[dict[str, Tensor], dict[str, Tensor], Any, Any], dict[str, Tensor]]


class Loss:
    """Lets a dataclass whose fields are `anchors` and plain settings be saved with a model."""

    def get_config(self) -> dict[str, Any]:
        config = {field.name: getattr(self, field.name) for field in fields(cast(Any, self))}
        return config | {"anchors": describe_anchors(config["anchors"])}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"anchors": anchors_from(config["anchors"])})


@dataclass(frozen=True)
class AbsentLoss:
    """Stands for a user's own loss that this program has not registered. `detect` needs none."""

    description: dict[str, Any]

    def __call__(self, *arguments: Any) -> NoReturn:
        raise InputError(
            f"this model was saved with the loss {self.description['name']}: assign it to "
            "model.detection_loss again, or register it with "
            "keras.saving.register_keras_serializable before saving and loading"
        )


def describe_loss(loss: Any) -> dict[str, Any]:
    """Returns its registered name, and its `get_config` if it has one."""
    if isinstance(loss, AbsentLoss):
        return loss.description
    if inspect.isfunction(loss):
        return {"name": keras.saving.get_registered_name(loss)}
    name = keras.saving.get_registered_name(type(loss))
    if keras.saving.get_registered_object(name) is None:
        return {"name": name}
    return {"name": name, "config": keras.saving.serialize_keras_object(loss.get_config())}


def rebuild_loss(description: dict[str, Any]) -> DetectionLoss:
    loss: Any = keras.saving.get_registered_object(description["name"])
    if inspect.isfunction(loss):
        return cast(DetectionLoss, loss)
    if loss is None or "config" not in description:
        return AbsentLoss(description)
    config = keras.saving.deserialize_keras_object(description["config"])
    return cast(DetectionLoss, loss.from_config(config))
