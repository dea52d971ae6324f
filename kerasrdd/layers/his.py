"""HISFCOS's half-inverted stage block, and the pyramid made of it."""

from typing import Any

import keras
from keras import ops

from kerasrdd.layers.attention import ChannelAttention
from kerasrdd.layers.base import Block, Tensor
from kerasrdd.layers.conv import ConvUnit, Norm
from kerasrdd.layers.upsample import Upsample


@keras.saving.register_keras_serializable("kerasrdd")
class HISBlock(Block):
    """The half-inverted stage block: (B, H, W, any) to (B, H, W, `width`)."""

    def __init__(self, width: int = 256, norm: Norm = "batch", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        half = width // 2
        self.main = ConvUnit(half, norm=norm, activation="silu", use_bias=True, name="main")
        self.bypass = ConvUnit(half, name="bypass")
        self.depthwise = ConvUnit(None, 3, norm=norm, activation="relu", name="depthwise")
        self.attention = ChannelAttention(half, half // 4, name="attention")
        self.mix = ConvUnit(half, 3, norm=norm, activation="relu", name="mix")
        self.dilated = ConvUnit(width, 3, dilation=2, norm=norm, activation="silu", name="dilated")

    def call(self, x: Tensor) -> Tensor:
        main = self.main(x)
        main = self.mix(ops.concatenate([self.depthwise(main), self.attention(main)], axis=-1))
        return self.dilated(ops.concatenate([main, self.bypass(x)], axis=-1))


@keras.saving.register_keras_serializable("kerasrdd")
class HISPyramid(Block):
    """Fuses three backbone maps, fine to coarse, into `levels` maps of `width` channels.

    HIS blocks run down the pyramid, then up again. Levels past the third are max pools.
    """

    def __init__(
        self, width: int = 256, levels: int = 5, norm: Norm = "batch", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.laterals = [
            ConvUnit(width, norm=norm, activation="relu", name=f"lateral{i}") for i in range(3)
        ]
        self.down = [HISBlock(width, norm, name=f"down{i}") for i in range(3)]
        self.up = [HISBlock(width, norm, name=f"up{i}") for i in range(1, levels)]
        self.upsample = Upsample(name="upsample")
        self.pool = keras.layers.MaxPooling2D(2, name="pool")

    def call(self, features: list[Tensor]) -> list[Tensor]:
        maps = [lateral(x) for lateral, x in zip(self.laterals, features, strict=True)]
        while len(maps) <= len(self.up):
            maps.append(self.pool(maps[-1]))
        maps[2] = self.down[2](maps[2])
        for level in (1, 0):
            maps[level] = self.down[level](maps[level] + self.upsample(maps[level + 1]))
        for level, block in enumerate(self.up, start=1):
            maps[level] = block(maps[level] + self.pool(maps[level - 1]))
        return maps
