"""RDD's matching and loss, as published, with our changes as options."""

import math
from dataclasses import dataclass

import numpy as np
from keras import ops

from kerasrdd.boxes.codings import RDDAnchors
from kerasrdd.boxes.convert import canonical, columns
from kerasrdd.layers.base import Tensor
from kerasrdd.losses.matching import (
    as_slots,
    best_claims,
    cells_around,
    decoupled_candidates,
    learnable,
)
from kerasrdd.losses.terms import cross_entropy, focal_loss, gaussian_loss, smooth_l1

POSITIVE_IOU, NEGATIVE_IOU = 0.5, 0.4
REACH = 0.75  # anchor sides; no box with its centre farther away has an IoU of 0.4


@dataclass(frozen=True)
class RDDLoss:
    """Called as `DecoupledLoss` is. The defaults are the paper's; every option is ours.

    Attributes:
        force_best: Gives each object its best anchor, however small their IoU.
        focal: Uses a focal loss in place of plain cross-entropy.
        decoded: Uses a Gaussian loss on the decoded box, which has no seam at 45 degrees, in
            place of smooth L1 on the offsets.
    """

    anchors: RDDAnchors
    force_best: bool = False
    focal: bool = False
    decoded: bool = False

    def __call__(
        self, targets: dict[str, Tensor], outputs: dict[str, Tensor], height: Tensor, width: Tensor
    ) -> dict[str, Tensor]:
        logits, offsets = (ops.cast(outputs[key], "float32") for key in ("logits", "offsets"))
        boxes = canonical(learnable(targets), ops)
        overlap, owner = self.match(boxes, targets["labels"], height, width)
        labels = ops.take_along_axis(targets["labels"], owner, axis=1)
        positive = (overlap > POSITIVE_IOU) & (labels >= 0)
        total = ops.maximum(ops.sum(ops.cast(positive, "float32")), 1.0)

        wanted = ops.one_hot(ops.where(positive, labels, -1), logits.shape[-1], dtype="float32")
        class_loss = ops.sum((focal_loss if self.focal else cross_entropy)(wanted, logits), axis=-1)
        class_loss = ops.where(positive | (overlap < NEGATIVE_IOU), class_loss, 0.0)

        numbers = ops.arange(ops.shape(logits)[1], dtype="int32")
        located = self.anchors.locate(numbers, height, width, ops)
        truth = ops.take(ops.reshape(boxes, (-1, 5)), as_slots(owner, ops.shape(boxes)[1]), axis=0)
        if self.decoded:
            box_loss = gaussian_loss(truth, self.anchors.decode(offsets, located, ops))
        else:
            box_loss = ops.sum(smooth_l1(self.anchors.errors(offsets, truth, located, ops)), -1)
        box_loss = ops.where(positive, box_loss, 0.0)
        return {"class_loss": ops.sum(class_loss) / total, "box_loss": ops.sum(box_loss) / total}

    def match(
        self, boxes: Tensor, labels: Tensor, height: Tensor, width: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns, each (B, N), every anchor's best IoU with a box turned upright, and which box.

        `boxes` (B, G, 5) are in RDD's form. An IoU under 0.4 may be reported as less.
        """
        cx, cy, w, h, _ = (v[..., None] for v in columns(boxes))
        present = labels[..., None] != -1
        step_x, step_y, shape = self._neighbourhood()
        shapes, per_cell = np.array(self.anchors.shapes, "float32"), len(self.anchors.shapes)
        matches = []
        for stride, rows, cols, _ in self.anchors.levels(height, width):
            x, y, cell, inside = cells_around(cx, cy, step_x, step_y, stride, rows, cols)
            anchor_w, anchor_h = shapes[shape].T * stride
            shared = _shared_length(x - cx, w, anchor_w) * _shared_length(y - cy, h, anchor_h)
            overlap = ops.where(
                inside & present, shared / (w * h + anchor_w * anchor_h - shared), 0
            )
            matches.append(best_claims(cell * per_cell + shape, overlap, rows * cols * per_cell))
        overlap, owner = (ops.concatenate(levels, axis=1) for levels in zip(*matches, strict=True))
        if self.force_best:
            best, _ = decoupled_candidates(boxes, self.anchors, height, width, 1)
            claims = ops.cast(labels[..., None] >= 0, "float32")
            forced, claimant = best_claims(best, claims, ops.shape(overlap)[1])
            overlap, owner = ops.maximum(overlap, forced), ops.where(forced > 0, claimant, owner)
        return overlap, owner

    def _neighbourhood(self) -> np.ndarray:
        """Returns the cell steps and shape of every anchor that a box can overlap enough."""
        near = []
        for shape, sides in enumerate(self.anchors.shapes):
            far_x, far_y = (math.floor(REACH * side + 0.5) for side in sides)
            near += [
                (x, y, shape) for x in range(-far_x, far_x + 1) for y in range(-far_y, far_y + 1)
            ]
        return np.array(near, "int32").T


def _shared_length(shift: Tensor, side: Tensor, other_side: Tensor) -> Tensor:
    partly = (side + other_side) / 2 - ops.abs(shift)
    return ops.relu(ops.minimum(partly, ops.minimum(side, other_side)))
