"""Geometry of turned boxes, on NumPy arrays. `convert` states the box convention."""

from kerasrdd.boxes.convert import canonical, from_corners, from_upright, to_corners, to_xyxy
from kerasrdd.boxes.overlap import iou
from kerasrdd.boxes.suppression import nms

__all__ = [
    "canonical",
    "from_corners",
    "from_upright",
    "iou",
    "nms",
    "to_corners",
    "to_xyxy",
]
