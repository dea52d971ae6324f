"""A new detector's backbone, and a plain statement of where its weights came from."""

import logging

import keras

from kerasrdd.layers import build_backbone


def starting_backbone(
    backbone: str | keras.Model, weights: str | None, frozen_stages: int
) -> tuple[keras.Model, str]:
    if not isinstance(backbone, str):
        return backbone, "the given backbone, with a random pyramid and head"
    model = build_backbone(backbone, weights, frozen_stages)
    if weights is None:
        return model, "random weights"
    origin = f"ImageNet weights for {backbone}, with a random pyramid and head"
    logging.getLogger("kerasrdd").warning("Initialised from %s: it needs training.", origin)
    return model, origin
