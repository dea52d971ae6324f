"""HISFCOS's light head."""

import math
from typing import Any

import keras

from kerasrdd.layers.base import Block, Tensor
from kerasrdd.layers.conv import ConvUnit, Norm

PRIOR_LOGIT = math.log(0.01 / 0.99)
OUTPUT_GAIN = 0.01


@keras.saving.register_keras_serializable("kerasrdd")
class LightHead(Block):
    """An inverted residual, then a class branch and a box branch, shared by all levels.

    Takes a list of maps (B, H, W, `width`). Returns a list of class logits (B, H, W,
    `class_outputs`), which start at a probability of 0.01, and a list of box terms (B, H, W,
    `box_outputs`).
    """

    def __init__(
        self,
        class_outputs: int,
        box_outputs: int,
        width: int = 256,
        norm: Norm = "group",
        output_kernel: int = 3,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.expand = ConvUnit(2 * width, norm=norm, activation="relu", name="expand")
        self.depthwise = ConvUnit(None, 3, norm=norm, activation="silu", name="depthwise")
        self.project = ConvUnit(width, name="project")
        self.class_branch = ConvUnit(width, 3, norm=norm, activation="relu", name="class_branch")
        self.box_branch = ConvUnit(width, 3, norm=norm, activation="relu", name="box_branch")
        self.class_output = ConvUnit(
            class_outputs,
            output_kernel,
            gain=OUTPUT_GAIN,
            initial_bias=PRIOR_LOGIT,
            name="class_output",
        )
        self.box_output = ConvUnit(box_outputs, output_kernel, gain=OUTPUT_GAIN, name="box_output")

    def call(self, maps: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        maps = [x + self.project(self.depthwise(self.expand(x))) for x in maps]
        return (
            [self.class_output(self.class_branch(x)) for x in maps],
            [self.box_output(self.box_branch(x)) for x in maps],
        )
