"""ResNet, with the stride on the 3x3 convolution, as torchvision and timm have it."""

from collections.abc import Iterator
from typing import Any

import keras
from keras import ops

from kerasrdd.layers.base import Block, Tensor
from kerasrdd.layers.conv import ConvUnit, Norm
from kerasrdd.layers.imagenet import StateDict, load_conv, normalize_like_imagenet

BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


@keras.saving.register_keras_serializable("kerasrdd")
class ResidualBlock(Block):
    """Two 3x3 convolutions, or a bottleneck that ends four times as wide."""

    def __init__(
        self, width: int, stride: int, bottleneck: bool, projects: bool, norm: Norm, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        sizes = [(width, 3, stride), (width, 3, 1)]
        if bottleneck:
            sizes = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
        activations = [*["relu"] * (len(sizes) - 1), None]
        self.body = [
            ConvUnit(*size, norm=norm, activation=activation, name=f"conv{number}")
            for number, (size, activation) in enumerate(zip(sizes, activations, strict=True), 1)
        ]
        self.shortcut = None
        if projects:
            self.shortcut = ConvUnit(sizes[-1][0], 1, stride, norm=norm, name="shortcut")

    def call(self, x: Tensor) -> Tensor:
        y = x
        for unit in self.body:
            y = unit(y)
        return ops.relu(y + (x if self.shortcut is None else self.shortcut(x)))


def resnet(
    depth: int,
    state: StateDict | None = None,
    frozen_stages: int = 0,
    norm: Norm = "frozen",
    standardize: bool = True,
) -> keras.Model:
    """Returns a model from RGB images (0 to 255) to maps at strides 8, 16 and 32.

    Args:
        state: timm's weights, or None for random ones.
        frozen_stages: How many of the four stages, with the stem, are left out of training.
        standardize: Whether to apply ImageNet's mean and deviation, or only divide by 255.
    """
    images = keras.Input((None, None, 3), name="images")
    x = normalize_like_imagenet(images) if standardize else keras.layers.Rescaling(1 / 255)(images)
    stem = ConvUnit(64, 7, 2, norm=norm, activation="relu", name="stem")
    # After a ReLU, padding a max pool with zeros is the same as with minus infinity.
    x = keras.layers.MaxPooling2D(3, 2)(keras.layers.ZeroPadding2D(1)(stem(x)))
    stem.trainable = frozen_stages == 0
    features, bottleneck = [], depth >= 50
    for stage, count in enumerate(BLOCKS[depth]):
        for index in range(count):
            stride = 2 if stage and not index else 1
            projects = not index and (bottleneck or stage > 0)
            name = f"stage{stage}_block{index}"
            block = ResidualBlock(64 * 2**stage, stride, bottleneck, projects, norm, name=name)
            x = block(x)
            block.trainable = stage >= frozen_stages
        features.append(x)
    model = keras.Model(images, features[1:], name="backbone")
    if state is not None:
        load_conv(stem, state, "conv1", "bn1")
        for prefix, block in named_blocks(model, depth):
            for number, unit in enumerate(block.body, start=1):
                load_conv(unit, state, f"{prefix}.conv{number}", f"{prefix}.bn{number}")
            if block.shortcut is not None:
                load_conv(block.shortcut, state, f"{prefix}.downsample.0", f"{prefix}.downsample.1")
    return model


def named_blocks(model: keras.Model, depth: int) -> Iterator[tuple[str, ResidualBlock]]:
    """Yields each block with its name in PyTorch, such as `layer1.0`."""
    for stage, count in enumerate(BLOCKS[depth]):
        for index in range(count):
            yield f"layer{stage + 1}.{index}", model.get_layer(f"stage{stage}_block{index}")
