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
SMALLEST_SIDE = 1.0  # pixels; a label without area is still learned, as a thin one


class BestAnchors(NamedTuple):
    """Each object's best anchors, as (batch, objects, candidates) tensors."""

    numbers: Tensor
    fit: Tensor  # from 0 to 1


def learnable(targets: dict[str, Tensor]) -> Tensor:
    """Returns the targets' boxes with finite padding, and no side too thin to divide by."""
    boxes = ops.where(targets["labels"][..., None] == -1, 0.0, targets["boxes"])
    sides = ops.maximum(boxes[..., 2:4], SMALLEST_SIDE)
    return ops.concatenate([boxes[..., :2], sides, boxes[..., 4:]], axis=-1)


def square_steps(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the x and y steps from the middle of a square of cells to each of them."""
    y, x = np.divmod(np.arange(side**2, dtype="int32"), side)
    return x - side // 2, y - side // 2


def steps_from(
    point: Tensor, steps: Tensor, stride: int, cells: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Along one axis: the cells `steps` from a point's, their centres, and whether they exist."""
    cell = ops.clip(ops.cast(point / stride, "int32"), 0, cells - 1) + steps
    exists = (cell >= 0) & (cell < cells)
    return ops.where(exists, cell, 0), (ops.cast(cell, "float32") + 0.5) * stride, exists


def cells_around(
    cx: Tensor, cy: Tensor, step_x: Tensor, step_y: Tensor, stride: int, rows: Tensor, cols: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Returns x, y, number and whether it exists, for each cell so many steps from a point's."""
    col, x, in_row = steps_from(cx, step_x, stride, cols)
    row, y, in_column = steps_from(cy, step_y, stride, rows)
    return x, y, row * cols + col, in_row & in_column


def as_slots(numbers: Tensor, per_image: Tensor) -> Tensor:
    """Makes numbers (B, ...) that count within an image count through the whole batch."""
    images = ops.arange(ops.shape(numbers)[0], dtype="int32")
    return numbers + ops.reshape(images, (-1, *[1] * (len(numbers.shape) - 1))) * per_image


def scatter_max(values: Tensor, places: Tensor, size: Tensor) -> Tensor:
    """Returns (size,): the largest of the non-negative `values` sent to each place, or zero."""
    largest = ops.segment_max(ops.reshape(values, (-1,)), ops.reshape(places, (-1,)), size)
    return ops.maximum(largest, 0)


def best_claims(numbers: Tensor, merit: Tensor, anchor_count: Tensor) -> tuple[Tensor, Tensor]:
    """Returns, each (B, anchors), the best merit that an anchor is claimed with, and by whom.

    `numbers` and `merit` are (B, objects, claims). An unclaimed anchor has merit 0 and object 0.
    """
    batch, objects, _ = ops.shape(numbers)
    slots, size = as_slots(numbers, anchor_count), batch * anchor_count
    best = scatter_max(merit, slots, size)
    wins = (merit > 0) & (merit >= ops.take(best, slots))
    owner = scatter_max(
        ops.where(wins, ops.arange(objects, dtype="int32")[:, None], 0), slots, size
    )
    return ops.reshape(best, (batch, anchor_count)), ops.reshape(owner, (batch, anchor_count))


class Assigned(NamedTuple):
    """For every anchor of a batch (B, N): its object's label and box, and its own place."""

    labels: Tensor
    boxes: Tensor
    located: Tensor


def assigned(
    owner: Tensor, boxes: Tensor, labels: Tensor, anchors: Anchors, height: Tensor, width: Tensor
) -> Assigned:
    """Gathers what each anchor is to learn, given the index (B, N) of its object."""
    numbers = ops.arange(ops.shape(owner)[1], dtype="int32")
    return Assigned(
        ops.take_along_axis(labels, owner, axis=1),
        ops.take(ops.reshape(boxes, (-1, 5)), as_slots(owner, ops.shape(boxes)[1]), axis=0),
        anchors.locate(numbers, height, width, ops),
    )


def decoupled_iou(w: Tensor, h: Tensor, anchor_w: Tensor, anchor_h: Tensor) -> Tensor:
    """Returns the IoU of an object, turned upright, with an anchor on the same centre."""
    shared = ops.minimum(w, anchor_w) * ops.minimum(h, anchor_h)
    return shared / (w * h + anchor_w * anchor_h - shared)


def decoupled_candidates(
    boxes: Tensor, anchors: Anchors, height: Tensor, width: Tensor, count: int
) -> BestAnchors:
    """Returns the `count` anchors that best fit each of (B, G, 5) boxes in an image of this size.

    There is no least IoU, so an object of any size has candidates.
    """
    cx, cy, w, h, angle = (v[..., None, None] for v in columns(canonical(boxes, ops)))
    step_x, step_y = (steps[:, None] for steps in square_steps(WINDOW))
    shapes = np.array(anchors.shapes, "float32")
    # Near 45 degrees wide and tall anchors both learn an object, so neither is taught to doubt it.
    seam = ops.relu(1 - (math.pi / 4 - ops.abs(angle)) / SEAM)

    numbers, fits = [], []
    for stride, rows, cols, first in anchors.levels(height, width):
        x, y, cell, inside = cells_around(cx, cy, step_x, step_y, stride, rows, cols)
        u, v = rotate(x - cx, y - cy, -angle, ops)
        distance = (u / ops.maximum(w / 4, stride / 2)) ** 2
        distance = distance + (v / ops.maximum(h / 4, stride / 2)) ** 2
        sides = shapes[:, 0] * stride, shapes[:, 1] * stride
        overlap = ops.maximum(decoupled_iou(w, h, *sides), seam * decoupled_iou(h, w, *sides))
        fit = ops.where(inside, overlap**2 * ops.exp(-ops.minimum(distance / 2, 20.0)), 0.0)
        fits.append(fit)
        numbers.append(first + cell * len(shapes) + np.arange(len(shapes), dtype="int32"))

    flat = (*ops.shape(boxes)[:2], len(fits) * WINDOW**2 * len(shapes))
    fit, best = ops.top_k(ops.reshape(ops.concatenate(fits, axis=2), flat), count)
    number = ops.reshape(ops.concatenate(numbers, axis=2), flat)
    return BestAnchors(ops.take_along_axis(number, best, axis=2), fit)


def uncontested(slots: Tensor, merit: Tensor, slot_count: Tensor) -> Tensor:
    """Returns which claims (B, G, K) on `slots` stand, when objects want the same anchor.

    The object that ranks the anchor highest among its own candidates wins. An object's
    first choice always stands, so a crowd leaves none unlearned; a claim without `merit` never.
    """
    rank = ops.sum(ops.cast(merit[..., None, :] > merit[..., None], "float32"), axis=-1)
    priority = ops.where(merit > 0, merit - 2 * rank, -1e9)
    best = ops.segment_max(ops.reshape(priority, (-1,)), ops.reshape(slots, (-1,)), slot_count)
    return (merit > 0) & ((rank == 0) | (priority >= ops.take(best, slots)))
