"""Squeeze-and-excitation, as MobileNetV3 and the HIS block use it."""

from typing import Any

import keras
from keras import ops

from kerasrdd.layers.base import Block, Tensor
from kerasrdd.layers.conv import ConvUnit


@keras.saving.register_keras_serializable("kerasrdd")
class ChannelAttention(Block):
    """Rescales each of `channels` by a gate computed from the whole map's mean."""

    def __init__(
        self,
        channels: int,
        squeezed: int,
        activation: str = "silu",
        gate: str = "sigmoid",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.squeeze = ConvUnit(squeezed, activation=activation, name="squeeze")
        self.excite = ConvUnit(channels, activation=gate, name="excite")

    def call(self, x: Tensor) -> Tensor:
        return x * self.excite(self.squeeze(ops.mean(x, axis=(1, 2), keepdims=True)))
