"""MobileNetV3-Large, laid out as timm lays it out, without its last convolution."""

from typing import Any

import keras

from kerasrdd.layers.attention import ChannelAttention
from kerasrdd.layers.base import Block, Tensor
from kerasrdd.layers.conv import ConvUnit
from kerasrdd.layers.imagenet import StateDict, load_conv, normalize_like_imagenet

# Per block: kernel size, expanded channels, output channels, attention channels.
STAGES = (
    ((3, None, 16, 0),),
    ((3, 64, 24, 0), (3, 72, 24, 0)),
    ((5, 72, 40, 24), (5, 120, 40, 32), (5, 120, 40, 32)),
    ((3, 240, 80, 0), (3, 200, 80, 0), (3, 184, 80, 0), (3, 184, 80, 0)),
    ((3, 480, 112, 120), (3, 672, 112, 168)),
    ((5, 672, 160, 168), (5, 960, 160, 240), (5, 960, 160, 240)),
)
STAGE_STRIDES = (1, 2, 2, 2, 1, 2)
PYRAMID_STAGES = (2, 4, 5)
FEATURE_SCALE = 1 / 8  # brings the maps to about unit size, which layers without norms need


@keras.saving.register_keras_serializable("kerasrdd")
class InvertedResidual(Block):
    """MobileNetV3's block, with frozen norms."""

    def __init__(
        self,
        kernel_size: int,
        expanded: int | None,
        filters: int,
        squeezed: int,
        stride: int,
        activation: str,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.stride = stride
        self.expand = self.attention = None
        if expanded:
            self.expand = ConvUnit(expanded, norm="frozen", activation=activation, name="expand")
        self.depthwise = ConvUnit(
            None, kernel_size, stride, norm="frozen", activation=activation, name="depthwise"
        )
        if expanded and squeezed:
            self.attention = ChannelAttention(
                expanded, squeezed, "relu", "hard_sigmoid", name="attention"
            )
        self.project = ConvUnit(filters, norm="frozen", name="project")

    def call(self, x: Tensor) -> Tensor:
        y = self.depthwise(x if self.expand is None else self.expand(x))
        y = self.project(y if self.attention is None else self.attention(y))
        return x + y if self.stride == 1 and x.shape[-1] == y.shape[-1] else y

    def load_timm(self, state: StateDict, prefix: str) -> None:
        units = [(self.depthwise, "conv_dw"), (self.project, "conv_pw")]
        if self.expand is not None:
            units = [(self.expand, "conv_pw"), units[0], (self.project, "conv_pwl")]
        for number, (unit, name) in enumerate(units, start=1):
            load_conv(unit, state, f"{prefix}.{name}", f"{prefix}.bn{number}")
        if self.attention is not None:
            load_conv(self.attention.squeeze, state, f"{prefix}.se.conv_reduce")
            load_conv(self.attention.excite, state, f"{prefix}.se.conv_expand")


def mobilenet_v3_large(state: StateDict | None = None, frozen_stages: int = 0) -> keras.Model:
    """Returns a model from RGB images (0 to 255) to maps at strides 8, 16 and 32.

    Args:
        state: timm's weights, or None for random ones.
        frozen_stages: How many of the six stages, with the stem, are left out of training. If
            any are, so are the depthwise and attention layers: slow to train, for no gain.
    """
    images = keras.Input((None, None, 3), name="images")
    stem = ConvUnit(16, 3, 2, norm="frozen", activation="hard_silu", name="stem")
    x = stem(normalize_like_imagenet(images))
    stem.trainable = frozen_stages == 0
    if state is not None:
        load_conv(stem, state, "conv_stem", "bn1")
    features = []
    for stage, blocks in enumerate(STAGES):
        for index, sizes in enumerate(blocks):
            block = InvertedResidual(
                *sizes,
                stride=STAGE_STRIDES[stage] if index == 0 else 1,
                activation="relu" if stage < 3 else "hard_silu",
                name=f"stage{stage}_block{index}",
            )
            x = block(x)
            block.trainable = stage >= frozen_stages
            for layer in (block.depthwise, block.attention):
                if frozen_stages and layer is not None:
                    layer.trainable = False
            if state is not None:
                block.load_timm(state, f"blocks.{stage}.{index}")
        if stage in PYRAMID_STAGES:
            features.append(keras.layers.Rescaling(FEATURE_SCALE)(x))
    return keras.Model(images, features, name="backbone")
