"""RDD: Zhong and Ao's rotation-decoupled detector."""

from collections.abc import Sequence
from typing import Any

import keras

from kerasrdd.boxes.anchors import anchor_shapes, pyramid_strides
from kerasrdd.boxes.codings import RDDAnchors
from kerasrdd.layers import RDDHead, RDDPyramid
from kerasrdd.layers.conv import Norm
from kerasrdd.losses import RDDLoss
from kerasrdd.models.detector import Detector
from kerasrdd.models.start import start_from
from kerasrdd.record import Record

SIDES = tuple(3 * 2 ** (step / 3) for step in range(3))  # in strides


def rdd_anchors(aspects: Sequence[float], levels: int) -> RDDAnchors:
    """Within a cell, anchors run by aspect, then by scale, then wide before tall."""
    shapes = [s for aspect in aspects for side in SIDES for s in anchor_shapes(side, (aspect,))]
    return RDDAnchors(pyramid_strides(levels), tuple(shapes))


@keras.saving.register_keras_serializable("kerasrdd")
class RDD(Detector):
    """The paper's detector of oriented boxes. Other arguments are as for `HISRDD`.

    Args:
        aspects: The anchors' aspect ratios. The paper has (1, 2, 4, 8) for DOTA,
            (1.5, 3, 5, 8) for HRSC2016 and (1, 2) for UCAS-AOD.
        levels: Pyramid levels: five in the paper, or four for UCAS-AOD.
        loss: Options for `RDDLoss`. With none, the loss is the paper's.
        standardize: False gives a ResNet pixels over 255, as the authors' checkpoints expect.

    Example:
        >>> model = kerasrdd.RDD(["ship"], "resnet50")
    """

    def __init__(
        self,
        classes: Sequence[str],
        backbone: str | keras.Model = "resnet101",
        weights: str | None = "imagenet",
        aspects: Sequence[float] = (1, 2, 4, 8),
        levels: int = 5,
        width: int = 256,
        loss: dict[str, bool] | None = None,
        frozen_stages: int | None = None,
        backbone_norm: Norm = None,
        standardize: bool = True,
        **kwargs: Any,
    ) -> None:
        anchors = rdd_anchors(aspects, levels)
        per_cell = len(anchors.shapes)
        super().__init__(
            record=Record.of(classes, tile_size=768, nms_threshold=0.45),
            backbone=start_from(backbone, weights, frozen_stages, backbone_norm, standardize),
            pyramid=RDDPyramid(width, levels, name="pyramid"),
            head=RDDHead(per_cell * len(classes), per_cell * 5, width, levels, name="head"),
            anchors=anchors,
            detection_loss=RDDLoss(anchors, **(loss or {})),
            **kwargs,
        )
