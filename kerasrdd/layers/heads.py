"""Heads: from pyramid maps to class logits and box terms."""

import math
from collections.abc import Sequence
from typing import Any

import keras

from kerasrdd.layers.base import Block, Tensor
from kerasrdd.layers.conv import ConvUnit, Norm

PRIOR_LOGIT = math.log(0.01 / 0.99)
OUTPUT_GAIN = 0.01


def _output(filters: int, kernel_size: int, bias: float | Sequence[float], name: str) -> ConvUnit:
    return ConvUnit(filters, kernel_size, gain=OUTPUT_GAIN, initial_bias=bias, name=name)


@keras.saving.register_keras_serializable("kerasrdd")
class LightHead(Block):
    """HISFCOS's head: an inverted residual, then a class and a box branch, shared by all levels.

    Takes a list of maps (B, H, W, `width`). Returns a list of class logits (B, H, W,
    `class_outputs`), which start at a probability of 0.01, and a list of box terms (B, H, W,
    `box_outputs`), which start at `box_bias`.
    """

    def __init__(
        self,
        class_outputs: int,
        box_outputs: int,
        width: int = 256,
        norm: Norm = "group",
        output_kernel: int = 3,
        box_bias: float | Sequence[float] = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.expand = ConvUnit(2 * width, norm=norm, activation="relu", name="expand")
        self.depthwise = ConvUnit(None, 3, norm=norm, activation="silu", name="depthwise")
        self.project = ConvUnit(width, name="project")
        self.class_branch = ConvUnit(width, 3, norm=norm, activation="relu", name="class_branch")
        self.box_branch = ConvUnit(width, 3, norm=norm, activation="relu", name="box_branch")
        self.class_output = _output(class_outputs, output_kernel, PRIOR_LOGIT, "class_output")
        self.box_output = _output(box_outputs, output_kernel, box_bias, "box_output")

    def call(self, maps: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        maps = [x + self.project(self.depthwise(self.expand(x))) for x in maps]
        return (
            [self.class_output(self.class_branch(x)) for x in maps],
            [self.box_output(self.box_branch(x)) for x in maps],
        )


@keras.saving.register_keras_serializable("kerasrdd")
class Towers(Block):
    """A class tower and a box tower, each `depth` 3x3 convolutions. Called as `LightHead` is."""

    def __init__(
        self,
        class_outputs: int,
        box_outputs: int,
        width: int = 256,
        depth: int = 4,
        norm: Norm = "group",
        box_bias: float | Sequence[float] = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)

        def tower(task: str, outputs: int, bias: float | Sequence[float]) -> list[ConvUnit]:
            body = (
                ConvUnit(width, 3, norm=norm, activation="relu", name=f"{task}{i}")
                for i in range(depth)
            )
            return [*body, _output(outputs, 3, bias, f"{task}_output")]

        self.class_tower = tower("class", class_outputs, PRIOR_LOGIT)
        self.box_tower = tower("box", box_outputs, box_bias)

    def call(self, maps: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        logits = terms = maps
        for class_unit, box_unit in zip(self.class_tower, self.box_tower, strict=True):
            logits, terms = [class_unit(x) for x in logits], [box_unit(x) for x in terms]
        return logits, terms
