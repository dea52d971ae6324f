"""Backbones by name."""

import keras

from kerasrdd.errors import InputError
from kerasrdd.layers.conv import Norm
from kerasrdd.layers.imagenet import fetch_weights
from kerasrdd.layers.mobilenet import mobilenet_v3_large
from kerasrdd.layers.resnet import BLOCKS, resnet

MOBILENET = "mobilenet_v3_large"
TIMM_WEIGHTS = {
    MOBILENET: "timm/mobilenetv3_large_100.ra_in1k",
    **{f"resnet{depth}": f"timm/resnet{depth}.a1_in1k" for depth in BLOCKS},
}


def build_backbone(
    name: str,
    weights: str | None = "imagenet",
    frozen_stages: int = 0,
    norm: Norm = "frozen",
    standardize: bool = True,
) -> keras.Model:
    """Returns a model from RGB images (0 to 255) to maps at strides 8, 16 and 32.

    Args:
        weights: "imagenet" for timm's, or None for random ones.
        frozen_stages: How many early stages are left out of training.
        norm: A ResNet's norms: "frozen" or "batch". MobileNet's are always frozen.
        standardize: Whether a ResNet applies ImageNet's mean and deviation, or divides by 255.
    """
    if name not in TIMM_WEIGHTS:
        raise InputError(f"no backbone named {name!r}; choose from {', '.join(TIMM_WEIGHTS)}")
    if weights not in ("imagenet", None):
        raise InputError(
            f"weights must be 'imagenet' or None, not {weights!r}; "
            "open a preset or a saved model with kerasrdd.load"
        )
    state = fetch_weights(TIMM_WEIGHTS[name]) if weights else None
    if name == MOBILENET:
        return mobilenet_v3_large(state, frozen_stages)
    return resnet(int(name.removeprefix("resnet")), state, frozen_stages, norm, standardize)
