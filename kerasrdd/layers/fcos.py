"""FCOS's pyramid, and the per-level scaling of its distances."""

import math
from typing import Any

import keras
from keras import ops

from kerasrdd.errors import InputError
from kerasrdd.layers.base import Block, Shape, Tensor
from kerasrdd.layers.conv import ConvUnit, Norm
from kerasrdd.layers.heads import LightHead, Towers
from kerasrdd.layers.upsample import Upsample

FIRST_SCALE, FIRST_DISTANCE = 1.2, 16.0
PLAIN_HEADS = {"plain2": 2, "plain4": 4}


@keras.saving.register_keras_serializable("kerasrdd")
class FeaturePyramid(Block):
    """FCOS's pyramid: three backbone maps, fine to coarse, to `levels` maps of `width` channels."""

    def __init__(self, width: int = 256, levels: int = 5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.laterals = [ConvUnit(width, name=f"lateral{i}") for i in range(3)]
        self.smooths = [ConvUnit(width, 3, name=f"smooth{i}") for i in range(3)]
        self.extras = [ConvUnit(width, 3, 2, name=f"extra{i}") for i in range(levels - 3)]
        self.upsample = Upsample(name="upsample")

    def call(self, features: list[Tensor]) -> list[Tensor]:
        maps = [lateral(x) for lateral, x in zip(self.laterals, features, strict=True)]
        for level in (1, 0):
            maps[level] = maps[level] + self.upsample(maps[level + 1])
        maps = [smooth(x) for smooth, x in zip(self.smooths, maps, strict=True)]
        for index, extra in enumerate(self.extras):
            maps.append(extra(ops.relu(maps[-1]) if index else maps[-1]))
        return maps


@keras.saving.register_keras_serializable("kerasrdd")
class DistanceHead(Block):
    """A head whose five box terms are the logs of four distances, and a centre-ness logit.

    The distances run left, top, right and bottom, in pixels. Each level has a learned factor.

    Args:
        kind: "light", or plain towers of four or two convolutions: "plain4" or "plain2".
    """

    def __init__(
        self,
        classes: int,
        kind: str = "light",
        width: int = 256,
        levels: int = 5,
        norm: Norm = "group",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if kind != "light" and kind not in PLAIN_HEADS:
            raise InputError(f"head must be 'light', 'plain4' or 'plain2', not {kind!r}")
        self.level_count = levels
        bias = [math.log(FIRST_DISTANCE) / FIRST_SCALE] * 4 + [0.0]
        self.shared = (
            LightHead(classes, 5, width, norm, box_bias=bias, name="shared")
            if kind == "light"
            else Towers(classes, 5, width, PLAIN_HEADS[kind], norm, box_bias=bias, name="shared")
        )

    def build(self, input_shape: Shape) -> None:
        initializer = keras.initializers.Constant(FIRST_SCALE)
        self.scales = self.add_weight((self.level_count,), initializer, name="scales")
        super().build(input_shape)

    def call(self, maps: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        logits, terms = self.shared(maps)
        scales = ops.tile(ops.expand_dims(self.scales, 1), (1, 4))
        factors = ops.pad(scales, [(0, 0), (0, 1)], constant_values=1)
        return logits, [x * factors[level] for level, x in enumerate(terms)]
