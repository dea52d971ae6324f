"""Notes the arguments that a detector was made with, so that a saved one can be made again."""

import inspect
from typing import Any

import keras

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.models.start import SETTLED, BackboneStart

NOT_SAVED = ("classes", "weights", "dtype", "trainable")
PLAIN = (str, int, float, bool, type(None), Anchors, keras.Layer)


def call_of(kind: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
    """Returns what a class's constructor is being called with, defaults included."""
    call = _signature(kind).bind(*args, **kwargs)
    call.apply_defaults()
    return call


def arguments_to_save(
    call: inspect.BoundArguments, start: BackboneStart, stated: dict[str, Any] | None
) -> dict[str, Any]:
    """A constructor that has `stated` its own arguments may take others that can't be saved."""
    given = {}
    for name, value in call.arguments.items():
        kind = call.signature.parameters[name].kind
        if kind is inspect.Parameter.VAR_KEYWORD:
            given.update(value)
        elif kind is not inspect.Parameter.VAR_POSITIONAL:
            given[name] = value
    for name in (*NOT_SAVED, _classes_parameter(call.signature)):
        given.pop(name, None)
    if stated is not None:
        given = {name: value for name, value in given.items() if _is_plain(value)}
    return given | start.settled | (stated or {})


def arguments_to_rebuild(
    kind: Any, saved: dict[str, Any], classes: tuple[str, ...]
) -> dict[str, Any]:
    """Returns those of the saved arguments that are for the constructor, and the classes."""
    signature = _signature(kind)
    named = signature.parameters
    arguments = {name: v for name, v in saved.items() if name in named or name not in SETTLED}
    if "weights" in named:
        arguments["weights"] = None
    return arguments | {_classes_parameter(signature): classes}


def _signature(kind: Any) -> inspect.Signature:
    _, *parameters = inspect.signature(kind.__init__).parameters.values()
    return inspect.Signature(parameters)


def _classes_parameter(signature: inspect.Signature) -> str:
    """It is called `classes`, or comes first."""
    named = [p.name for p in signature.parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    return "classes" if "classes" in signature.parameters or not named else named[0]


def _is_plain(value: Any) -> bool:
    return all(isinstance(leaf, PLAIN) for leaf in keras.tree.flatten(value))
