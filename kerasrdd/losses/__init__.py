"""Matching and losses, written in `keras.ops`."""

from kerasrdd.losses.decoupled import DecoupledLoss
from kerasrdd.losses.fcos import FCOSLoss
from kerasrdd.losses.matching import decoupled_candidates, decoupled_iou
from kerasrdd.losses.rdd import RDDLoss
from kerasrdd.losses.terms import (
    focal_loss,
    gaussian_loss,
    giou_loss,
    quality_focal_loss,
    rotated_iou_loss,
)

__all__ = [
    "DecoupledLoss",
    "FCOSLoss",
    "RDDLoss",
    "decoupled_candidates",
    "decoupled_iou",
    "focal_loss",
    "gaussian_loss",
    "giou_loss",
    "quality_focal_loss",
    "rotated_iou_loss",
]
