"""Rotation-decoupled matching: turned objects are paired with upright anchors by shape.

An object is compared with an anchor as if it were turned upright, so a long, tilted ship still
fits a long anchor. Only the cells around each object are looked at: the cost follows the number
of objects, not objects times anchors.
"""

import math
from typing import NamedTuple

import numpy as np
from keras import ops

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.convert import canonical, columns, rotate
from kerasrdd.layers.base import Tensor

WINDOW = 5  # cells to a side, around an object's centre, on every level
SEAM = math.radians(15)  # how far past 45 degrees an anchor still takes an object


class Candidates(NamedTuple):
    """Each object's best anchors, as (batch, objects, candidates) tensors."""

    numbers: Tensor
    fit: Tensor  # from 0 to 1


def decoupled_iou(w: Tensor, h: Tensor, anchor_w: Tensor, anchor_h: Tensor) -> Tensor:
    """Returns the IoU of an object, turned upright, with an anchor on the same centre."""
    shared = ops.minimum(w, anchor_w) * ops.minimum(h, anchor_h)
    return shared / (w * h + anchor_w * anchor_h - shared)


def decoupled_candidates(
    boxes: Tensor, anchors: Anchors, height: Tensor, width: Tensor, count: int
) -> Candidates:
    """Returns the `count` anchors that best fit each of (B, G, 5) boxes in an image of this size.

    There is no least IoU, so an object of any size has candidates.
    """
    cx, cy, w, h, angle = (v[..., None, None] for v in columns(canonical(boxes, ops)))
    steps = np.arange(WINDOW, dtype="int32") - WINDOW // 2
    step_x, step_y = (axis.reshape(-1, 1) for axis in np.meshgrid(steps, steps))
    shapes = np.array(anchors.shapes, "float32")
    # Near 45 degrees wide and tall anchors both learn an object, so neither is taught to doubt it.
    seam = ops.relu(1 - (math.pi / 4 - ops.abs(angle)) / SEAM)

    numbers, fits = [], []
    for stride, rows, cols, first in anchors.levels(height, width):
        col = ops.clip(ops.cast(cx / stride, "int32"), 0, cols - 1) + step_x
        row = ops.clip(ops.cast(cy / stride, "int32"), 0, rows - 1) + step_y
        inside = (col >= 0) & (col < cols) & (row >= 0) & (row < rows)
        x, y = ((ops.cast(cell, "float32") + 0.5) * stride for cell in (col, row))
        u, v = rotate(x - cx, y - cy, -angle, ops)
        distance = (u / ops.maximum(w / 4, stride / 2)) ** 2
        distance = distance + (v / ops.maximum(h / 4, stride / 2)) ** 2
        sides = shapes[:, 0] * stride, shapes[:, 1] * stride
        overlap = ops.maximum(decoupled_iou(w, h, *sides), seam * decoupled_iou(h, w, *sides))
        fit = ops.where(inside, overlap**2 * ops.exp(-ops.minimum(distance / 2, 20.0)), 0.0)
        cell = ops.where(inside, row * cols + col, 0)
        fits.append(fit)
        numbers.append(first + cell * len(shapes) + np.arange(len(shapes), dtype="int32"))

    flat = (*ops.shape(boxes)[:2], len(fits) * WINDOW**2 * len(shapes))
    fit, best = ops.top_k(ops.reshape(ops.concatenate(fits, axis=2), flat), count)
    number = ops.reshape(ops.concatenate(numbers, axis=2), flat)
    return Candidates(ops.take_along_axis(number, best, axis=2), fit)


def uncontested(slots: Tensor, merit: Tensor, slot_count: Tensor) -> Tensor:
    """Returns which claims (B, G, K) on `slots` stand, when objects want the same anchor.

    The object that ranks the anchor highest among its own candidates wins. An object's
    first choice always stands, so a crowd leaves none unlearned; a claim without `merit` never.
    """
    rank = ops.sum(ops.cast(merit[..., None, :] > merit[..., None], "float32"), axis=-1)
    priority = ops.where(merit > 0, merit - 2 * rank, -1e9)
    best = ops.segment_max(ops.reshape(priority, (-1,)), ops.reshape(slots, (-1,)), slot_count)
    return (merit > 0) & ((rank == 0) | (priority >= ops.take(best, slots)))
