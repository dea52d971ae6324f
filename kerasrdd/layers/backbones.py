"""Backbones by name."""

import keras

from kerasrdd.errors import InputError
from kerasrdd.layers import mobilenet
from kerasrdd.layers.imagenet import fetch_weights

BACKBONES = {"mobilenet_v3_large": (mobilenet.mobilenet_v3_large, mobilenet.TIMM_WEIGHTS)}


def build_backbone(
    name: str, weights: str | None = "imagenet", frozen_stages: int = 0
) -> keras.Model:
    """Returns a model from RGB images (0 to 255) to maps at strides 8, 16 and 32.

    Args:
        weights: "imagenet" for timm's, or None for random ones.
        frozen_stages: How many early stages are left out of training.
    """
    if name not in BACKBONES:
        raise InputError(f"no backbone named {name!r}; choose from {', '.join(BACKBONES)}")
    if weights not in ("imagenet", None):
        raise InputError(
            f"weights must be 'imagenet' or None, not {weights!r}; "
            "open a preset or a saved model with kerasrdd.load"
        )
    build, repository = BACKBONES[name]
    return build(fetch_weights(repository) if weights else None, frozen_stages)
