"""Matching and losses, written in `keras.ops`."""

from kerasrdd.losses.decoupled import DecoupledLoss
from kerasrdd.losses.matching import decoupled_candidates, decoupled_iou
from kerasrdd.losses.terms import gaussian_loss, quality_focal_loss, rotated_iou_loss

__all__ = [
    "DecoupledLoss",
    "decoupled_candidates",
    "decoupled_iou",
    "gaussian_loss",
    "quality_focal_loss",
    "rotated_iou_loss",
]
