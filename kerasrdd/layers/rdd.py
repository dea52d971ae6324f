"""RDD's pyramid and heads."""

from typing import Any

import keras
from keras import ops

from kerasrdd.layers.base import Block, Tensor
from kerasrdd.layers.conv import ConvUnit
from kerasrdd.layers.heads import Towers
from kerasrdd.layers.upsample import Upsample


@keras.saving.register_keras_serializable("kerasrdd")
class RDDPyramid(Block):
    """Fuses three backbone maps, fine to coarse, into `levels` maps of `width` channels."""

    def __init__(self, width: int = 256, levels: int = 5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.extras = [
            ConvUnit(2 * width, 3, 2, norm="batch", activation="relu", name=f"extra{i}")
            for i in range(levels - 3)
        ]
        self.links = [ConvUnit(width, norm="batch", name=f"link{i}") for i in range(levels)]
        self.fuses = [ConvUnit(width, 3, norm="batch", name=f"fuse{i}") for i in range(levels - 1)]
        self.upsample = Upsample(name="upsample")

    def call(self, features: list[Tensor]) -> list[Tensor]:
        features = list(features)
        for extra in self.extras:
            features.append(extra(features[-1]))
        maps = [link(x) for link, x in zip(self.links, features, strict=True)]
        for level in reversed(range(len(self.fuses))):
            maps[level] = self.fuses[level](ops.relu(maps[level] + self.upsample(maps[level + 1])))
        return [ops.relu(x) for x in maps]


@keras.saving.register_keras_serializable("kerasrdd")
class RDDHead(Block):
    """A class tower and a box tower for each level, not shared. Called as `LightHead` is."""

    def __init__(
        self, class_outputs: int, box_outputs: int, width: int = 256, levels: int = 5, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.levels = [
            Towers(class_outputs, box_outputs, width, 1, "batch", name=f"level{i}")
            for i in range(levels)
        ]

    def call(self, maps: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        outputs = [towers([x]) for towers, x in zip(self.levels, maps, strict=True)]
        return [logits[0] for logits, _ in outputs], [offsets[0] for _, offsets in outputs]
