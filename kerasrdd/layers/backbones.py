"""Backbones by name."""

import keras

from kerasrdd.errors import InputError
from kerasrdd.hub import HubModel
from kerasrdd.layers.conv import Norm
from kerasrdd.layers.imagenet import fetch_weights
from kerasrdd.layers.mobilenet import mobilenet_v3_large
from kerasrdd.layers.mobilenet_v4 import mobilenet_v4_small
from kerasrdd.layers.resnet import resnet

MOBILENETS = {"mobilenet_v3_large": mobilenet_v3_large, "mobilenet_v4_small": mobilenet_v4_small}
TIMM_WEIGHTS = {
    "mobilenet_v3_large": HubModel(
        "timm/mobilenetv3_large_100.ra_in1k", "96f46a1c52932f27492dff66c72378eb99b443a7"
    ),
    "mobilenet_v4_small": HubModel(
        "timm/mobilenetv4_conv_small.e2400_r224_in1k", "331fb803779522b685cf942e15f914fb6741c1eb"
    ),
    "resnet18": HubModel("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
    "resnet50": HubModel("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"),
    # No commit of these two has been checked, so they follow their main branch.
    "resnet101": HubModel("timm/resnet101.a1_in1k", "main"),
    "resnet152": HubModel("timm/resnet152.a1_in1k", "main"),
}


def default_frozen_stages(name: str) -> int:
    """Returns how many of a backbone's stages are finer than stride 8."""
    return 2 if name == "mobilenet_v3_large" else 1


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
    if name in MOBILENETS:
        return MOBILENETS[name](state, frozen_stages)
    return resnet(int(name.removeprefix("resnet")), state, frozen_stages, norm, standardize)
