"""HISFCOS, by Hwang, Lee and Lee, and the FCOS that it is measured against."""

from collections.abc import Sequence
from typing import Any, ClassVar

import keras

from kerasrdd.boxes.anchors import pyramid_strides
from kerasrdd.boxes.codings import Locations
from kerasrdd.errors import InputError
from kerasrdd.layers import DistanceHead, FeaturePyramid, HISPyramid
from kerasrdd.layers.conv import Norm
from kerasrdd.losses import FCOSLoss
from kerasrdd.models.detector import Detector
from kerasrdd.models.start import start_from
from kerasrdd.record import Record


@keras.saving.register_keras_serializable("kerasrdd")
class FCOS(Detector):
    """The baseline detector of upright boxes. Other arguments are as for `HISRDD`.

    Args:
        head: "light", "plain4" or "plain2": the variants of the HISFCOS paper's Table 5.
        limits: The distances, in pixels, at which each level hands over to the next.
        norms: False leaves the norms out of the pyramid and head, as the nano size does.

    Example:
        >>> model = kerasrdd.FCOS(["cat", "dog"], "resnet18")
    """

    default_head: ClassVar[str] = "plain4"
    default_limits: ClassVar[tuple[float, ...]] = (64, 128, 256, 512)

    def __init__(
        self,
        classes: Sequence[str],
        backbone: str | keras.Model = "resnet50",
        weights: str | None = "imagenet",
        head: str | None = None,
        levels: int = 5,
        width: int = 256,
        limits: Sequence[float] | None = None,
        norms: bool = True,
        frozen_stages: int | None = None,
        backbone_norm: Norm = None,
        **kwargs: Any,
    ) -> None:
        locations = Locations(pyramid_strides(levels))
        head, limits = head or self.default_head, list(limits or self.default_limits)
        if len(limits) < levels - 1:
            raise InputError(f"{levels} levels need {levels - 1} limits, not {limits}")
        super().__init__(
            record=Record.of(classes, tile_size=512, threshold=0.4, nms_threshold=0.6),
            backbone=start_from(backbone, weights, frozen_stages, backbone_norm),
            pyramid=self.make_pyramid(width, levels, norms),
            head=DistanceHead(
                len(classes), head, width, levels, "group" if norms else None, name="head"
            ),
            anchors=locations,
            detection_loss=FCOSLoss(locations, tuple(limits), floor=not norms),
            **kwargs,
        )

    @staticmethod
    def make_pyramid(width: int, levels: int, norms: bool) -> keras.Layer:
        return FeaturePyramid(width, levels, name="pyramid")


@keras.saving.register_keras_serializable("kerasrdd")
class HISFCOS(FCOS):
    """FCOS with a pyramid of half-inverted stage blocks, and the light head.

    Example:
        >>> model = kerasrdd.HISFCOS(["cat", "dog"], "resnet18")
    """

    default_head = "light"
    default_limits = (32, 96, 192, 384)

    @staticmethod
    def make_pyramid(width: int, levels: int, norms: bool) -> keras.Layer:
        return HISPyramid(width, levels, "batch" if norms else None, name="pyramid")
