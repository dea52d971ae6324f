"""ImageNet weights from timm: fetching them, and pouring them into our layers."""

from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np
import safetensors.numpy

from kerasrdd.errors import InputError
from kerasrdd.hub import HubModel, download
from kerasrdd.layers.base import Tensor
from kerasrdd.layers.conv import NORM_EPSILON, ConvUnit

StateDict = Mapping[str, np.ndarray]

MEAN = np.array([0.485, 0.456, 0.406]) * 255
DEVIATION = np.array([0.229, 0.224, 0.225]) * 255


def fetch_weights(model: HubModel) -> StateDict:
    """Downloads a timm model once."""
    try:
        return safetensors.numpy.load_file(_download(model))
    except safetensors.SafetensorError:  # the cached copy was cut short
        path = _download(model, again=True)
    try:
        return safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: {model.repository} arrived damaged; try again") from error


def _download(model: HubModel, again: bool = False) -> Path:
    advice = "try again, or without the network, fine-tune a preset or pass weights=None"
    return download(model, "model.safetensors", advice, again)


def normalize_like_imagenet(images: Tensor) -> Tensor:
    scale, offset = (1 / DEVIATION).tolist(), (-MEAN / DEVIATION).tolist()
    return keras.layers.Rescaling(scale, offset, name="normalize")(images)


def load_conv(unit: ConvUnit, state: StateDict, conv: str, norm: str | None = None) -> None:
    """Copies PyTorch's convolution `conv` into `unit`, with its batch norm `norm`."""
    axes = (2, 3, 1, 0) if unit.filters else (2, 3, 0, 1)
    unit.kernel.assign(state[f"{conv}.weight"].transpose(axes))
    if norm is None:
        unit.bias.assign(state[f"{conv}.bias"])
        return
    if unit.normalize is not None:
        names = ("weight", "bias", "running_mean", "running_var")
        unit.normalize.set_weights([state[f"{norm}.{name}"] for name in names])
        return
    scale = state[f"{norm}.weight"] / np.sqrt(state[f"{norm}.running_var"] + NORM_EPSILON)
    unit.scale.assign(scale)
    unit.bias.assign(state[f"{norm}.bias"] - state[f"{norm}.running_mean"] * scale)
