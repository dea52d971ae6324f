"""HISRDD: HISFCOS's pyramid and light head, with RDD's anchors, matching and angle output."""

from collections.abc import Sequence
from typing import Any

import keras

from kerasrdd.boxes.anchors import anchor_shapes
from kerasrdd.boxes.codings import HISRDDAnchors
from kerasrdd.layers import HISPyramid, LightHead
from kerasrdd.layers.conv import Norm
from kerasrdd.losses import DecoupledLoss
from kerasrdd.models.detector import Detector
from kerasrdd.models.start import start_from
from kerasrdd.record import Record

# One broad, fixed set, so that trained box outputs carry over to any dataset.
ANCHORS = HISRDDAnchors(strides=(8, 16, 32), shapes=anchor_shapes(side=4, aspects=(1, 4)))


@keras.saving.register_keras_serializable("kerasrdd")
class HISRDD(Detector):
    """A small, fast detector of oriented boxes. It must be trained; `load` gives trained ones.

    Args:
        classes: The class names.
        backbone: A name, or a Keras model from RGB images to maps at strides 8, 16 and 32.
        weights: What a named backbone starts from: "imagenet", or None for random weights.
        width: The channels of the pyramid and head.
        frozen_stages: How many of a named backbone's early stages `fit` leaves alone.
        backbone_norm: A ResNet's norms: "frozen" or "batch".

    Example:
        >>> model = kerasrdd.HISRDD(["ship", "buoy"])
    """

    def __init__(
        self,
        classes: Sequence[str],
        backbone: str | keras.Model = "mobilenet_v4_small",
        weights: str | None = "imagenet",
        width: int = 64,
        frozen_stages: int | None = None,
        backbone_norm: Norm = None,
        **kwargs: Any,
    ) -> None:
        per_cell = len(ANCHORS.shapes)
        # No norms: they cost time, and would tie results to the batch and the tile's size.
        super().__init__(
            record=Record.of(classes),
            backbone=start_from(backbone, weights, frozen_stages, backbone_norm),
            pyramid=HISPyramid(width, levels=3, norm=None, name="pyramid"),
            head=LightHead(per_cell * len(classes), per_cell * 5, width, None, 1, name="head"),
            anchors=ANCHORS,
            detection_loss=DecoupledLoss(ANCHORS),
            **kwargs,
        )
