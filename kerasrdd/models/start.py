"""A new detector's backbone, and a plain statement of where its weights came from."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import keras

from kerasrdd.errors import InputError
from kerasrdd.layers import build_backbone
from kerasrdd.layers.backbones import MOBILENETS, default_frozen_stages
from kerasrdd.layers.conv import Norm

PROBE_SIDE, STRIDES = 128, (8, 16, 32)
SETTLED = ("frozen_stages", "backbone_norm")  # their defaults hang on where the weights started
_SAVED_ARGUMENTS: ContextVar[dict[str, Any] | None] = ContextVar("saved_arguments", default=None)


class BackboneStart(NamedTuple):
    """A backbone, the values of `SETTLED` that it was built with, and its weights' origin."""

    backbone: keras.Model
    settled: dict[str, Any]
    origin: str


@contextmanager
def rebuilding(saved_arguments: dict[str, Any]) -> Iterator[None]:
    """Within it, `start_from` downloads nothing, and builds the backbone as it was saved."""
    token = _SAVED_ARGUMENTS.set(saved_arguments)
    try:
        yield
    finally:
        _SAVED_ARGUMENTS.reset(token)


def start_from(
    backbone: str | keras.Model,
    weights: str | None = "imagenet",
    frozen_stages: int | None = None,
    norm: Norm = None,
    standardize: bool = True,
) -> BackboneStart:
    """Builds a named backbone, or takes the user's own.

    From ImageNet weights, norms and the stages finer than stride 8 are frozen by default. That
    is quicker, and holds up at any batch size.

    Example:
        >>> start_from("resnet18", weights=None, norm="batch")
    """
    if (saved := _SAVED_ARGUMENTS.get()) is not None:
        weights = None
        frozen_stages = saved.get("frozen_stages", frozen_stages)
        norm = saved.get("backbone_norm", norm)
    if norm not in (None, "frozen") and not str(backbone).startswith("resnet"):
        raise InputError(f"backbone_norm={norm!r} is for a ResNet; other backbones keep their own")
    if not isinstance(backbone, str):
        if frozen_stages:
            raise InputError("frozen_stages is for a named backbone; set `trainable` on your own")
        origin = "the given backbone, with a random pyramid and head"
        return BackboneStart(_pyramid_outputs(backbone), {}, origin)
    if frozen_stages is None:
        frozen_stages = default_frozen_stages(backbone) if weights else 0
    norm = norm or ("frozen" if weights or backbone in MOBILENETS else "batch")
    model = build_backbone(backbone, weights, frozen_stages, norm, standardize)
    settled = {"frozen_stages": frozen_stages, "backbone_norm": norm}
    if weights is None:
        return BackboneStart(model, settled, "random weights")
    origin = f"ImageNet weights for {backbone}, with a random pyramid and head"
    logging.getLogger("kerasrdd").warning("Initialised from %s: it needs training.", origin)
    return BackboneStart(model, settled, origin)


def _pyramid_outputs(backbone: keras.Model) -> keras.Model:
    """Returns `backbone`, if need be cut down to a list of its maps at strides 8, 16 and 32."""
    try:
        outputs = backbone.compute_output_spec(keras.KerasTensor((1, PROBE_SIDE, PROBE_SIDE, 3)))
        backbone(keras.KerasTensor((None, PROBE_SIDE, PROBE_SIDE, 3)))
    except ValueError as error:
        raise InputError("the backbone must take images of any size: (None, None, 3)") from error
    maps = keras.tree.flatten(outputs)
    place = {PROBE_SIDE / x.shape[1]: i for i, x in enumerate(maps) if len(x.shape) == 4}
    if not set(STRIDES) <= set(place):
        found = ", ".join(f"{stride:g}" for stride in sorted(place)) or "none"
        raise InputError(f"the backbone must return maps at strides 8, 16 and 32; found {found}")
    chosen = [place[stride] for stride in STRIDES]
    if isinstance(outputs, list) and chosen == list(range(len(maps))):
        return backbone
    images = keras.Input((None, None, 3))
    maps = keras.tree.flatten(backbone(images))
    return keras.Model(images, [maps[i] for i in chosen], name="backbone")
