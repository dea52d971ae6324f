"""The way into a detector for bands that its RGB backbone can't take."""

from typing import Any

import keras
import numpy as np

from kerasrdd.layers.base import Block, Tensor
from kerasrdd.layers.conv import ConvUnit

WIDTHS = (24, 32, 32, 32, 32)  # at strides 2 to 32


@keras.saving.register_keras_serializable("kerasrdd")
class BandBranch(Block):
    """A small network from all of an image's bands to terms for a backbone's three maps.

    The terms start at zero, so adding them changes nothing until the branch is trained. It lies
    beside the backbone, so it suits any, and learns however much of that is frozen.

    Args:
        widths: The channels of the backbone's maps at strides 8, 16 and 32.
    """

    def __init__(self, widths: list[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        policy = self.dtype_policy
        self.stages = [
            ConvUnit(width, 3, 2, activation="relu", name=f"stage{index}", dtype=policy)
            for index, width in enumerate(WIDTHS)
        ]
        self.joins = [
            ConvUnit(width, gain=0.0, use_bias=False, name=f"join{index}", dtype=policy)
            for index, width in enumerate(widths)
        ]

    def call(self, images: Tensor) -> list[Tensor]:
        x = images / 64 - 2  # of about unit size
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        return [join(x) for join, x in zip(self.joins, maps[-len(self.joins) :], strict=True)]

    def continue_from(self, other: BandBranch) -> None:
        """Takes the weights of a branch for more or fewer bands. Added bands start unheard."""
        known, *rest = other.get_weights()
        first = np.zeros(self.stages[0].kernel.shape, known.dtype)
        shared = min(first.shape[2], known.shape[2])
        first[:, :, :shared] = known[:, :, :shared]
        self.set_weights([first, *rest])
