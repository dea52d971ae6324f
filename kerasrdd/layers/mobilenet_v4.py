"""MobileNetV4-Conv-Small, laid out as timm lays it out, without its last convolutions."""

from typing import Any

import keras

from kerasrdd.layers.base import Block, Tensor
from kerasrdd.layers.conv import ConvUnit
from kerasrdd.layers.imagenet import StateDict, load_conv, normalize_like_imagenet

# Per stage: the channels of a strided 3x3 convolution, and of the 1x1 that follows it.
PLAIN_STAGES = ((32, 32), (96, 64))
# Per block: the depthwise kernels before and after expanding, expanded and output channels.
INVERTED_STAGES = (
    ((5, 5, 192, 96), *[(0, 3, 192, 96)] * 4, (3, 0, 384, 96)),
    ((3, 3, 576, 128), (5, 5, 512, 128), (0, 5, 512, 128), (0, 5, 384, 128))
    + ((0, 3, 512, 128),) * 2,
)
# These bring the maps to about unit size, which layers without norms need.
FEATURE_SCALES = (1 / 2, 1 / 16, 1 / 16)


@keras.saving.register_keras_serializable("kerasrdd")
class UniversalBottleneck(Block):
    """MobileNetV4's block, with frozen norms. A kernel of 0 leaves that depthwise layer out."""

    def __init__(
        self, first: int, middle: int, expanded: int, filters: int, stride: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.stride = stride
        parts = {  # by timm's names: filters, kernel size, stride and activation
            "dw_start": (None, first, 1, None),
            "pw_exp": (expanded, 1, 1, "relu"),
            "dw_mid": (None, middle, stride, "relu"),
            "pw_proj": (filters, 1, 1, None),
        }
        self.units = [
            ConvUnit(width, kernel, step, norm="frozen", activation=activation, name=name)
            for name, (width, kernel, step, activation) in parts.items()
            if kernel
        ]

    def call(self, x: Tensor) -> Tensor:
        y = x
        for unit in self.units:
            y = unit(y)
        return x + y if self.stride == 1 else y


def mobilenet_v4_small(state: StateDict | None = None, frozen_stages: int = 0) -> keras.Model:
    """Returns a model from RGB images (0 to 255) to maps at strides 8, 16 and 32.

    Args:
        state: timm's weights, or None for random ones.
        frozen_stages: How many of the four stages, with the stem, are left out of training. If
            any are, so are the depthwise layers: slow to train, for no gain.
    """
    images = keras.Input((None, None, 3), name="images")
    stem = ConvUnit(32, 3, 2, norm="frozen", activation="relu", name="stem")
    x, maps = stem(normalize_like_imagenet(images)), []
    units = [(stem, 0, "conv_stem", "bn1")]
    for stage, widths in enumerate(PLAIN_STAGES):
        for index, (width, kernel, stride) in enumerate(zip(widths, (3, 1), (2, 1), strict=True)):
            name, prefix = f"stage{stage}_block{index}", f"blocks.{stage}.{index}"
            unit = ConvUnit(width, kernel, stride, norm="frozen", activation="relu", name=name)
            x = unit(x)
            units.append((unit, stage, f"{prefix}.conv", f"{prefix}.bn1"))
    maps.append(x)
    for stage, blocks in enumerate(INVERTED_STAGES, start=len(PLAIN_STAGES)):
        for index, sizes in enumerate(blocks):
            block = UniversalBottleneck(
                *sizes, 1 if index else 2, name=f"stage{stage}_block{index}"
            )
            x = block(x)
            for unit in block.units:
                prefix = f"blocks.{stage}.{index}.{unit.name}"
                units.append((unit, stage, f"{prefix}.conv", f"{prefix}.bn"))
        maps.append(x)
    for unit, stage, conv, norm in units:
        if stage < frozen_stages or (frozen_stages and not unit.filters):
            unit.trainable = False
        if state is not None:
            load_conv(unit, state, conv, norm)
    scaled = [keras.layers.Rescaling(s)(x) for s, x in zip(FEATURE_SCALES, maps, strict=True)]
    return keras.Model(images, scaled, name="backbone")
