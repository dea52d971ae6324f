"""RDD's matching and loss, as published, with our changes as options."""

import math
from dataclasses import dataclass

import keras
import numpy as np
from keras import ops

from kerasrdd.boxes.codings import RDDAnchors
from kerasrdd.boxes.convert import canonical, columns, envelopes
from kerasrdd.layers.base import Tensor
from kerasrdd.losses.matching import (
    assigned,
    best_claims,
    decoupled_candidates,
    learnable,
    steps_from,
)
from kerasrdd.losses.replicas import over_replicas
from kerasrdd.losses.saving import Loss
from kerasrdd.losses.taught import known_background, only_envelopes
from kerasrdd.losses.terms import cross_entropy, focal_loss, gaussian_loss, smooth_l1

POSITIVE_IOU, NEGATIVE_IOU = 0.5, 0.4
REACH = 0.75  # anchor sides; no box with its centre farther away has an IoU of 0.4


@keras.saving.register_keras_serializable("kerasrdd")
@dataclass(frozen=True)
class RDDLoss(Loss):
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
        labels, truth, located = assigned(
            owner, boxes, targets["labels"], self.anchors, height, width
        )
        positive = (overlap > POSITIVE_IOU) & (labels >= 0)
        total = ops.maximum(over_replicas(ops.sum(ops.cast(positive, "float32"))), 1.0)

        wanted = ops.one_hot(ops.where(positive, labels, -1), logits.shape[-1], dtype="float32")
        known = known_background(targets, self.anchors, height, width, logits.shape[-1])
        counted = positive[..., None] | (known & (overlap < NEGATIVE_IOU)[..., None])
        class_loss = (focal_loss if self.focal else cross_entropy)(wanted, logits)
        class_loss = ops.where(counted, class_loss, 0.0)

        if self.decoded:
            box_loss = gaussian_loss(truth, self.anchors.decode(offsets, located, ops))
        else:
            box_loss = ops.sum(smooth_l1(self.anchors.errors(offsets, truth, located, ops)), -1)
        if "envelopes" in targets:
            predicted = envelopes(self.anchors.decode(offsets, located, ops), ops)
            by_envelope = only_envelopes(labels, targets)
            box_loss = ops.where(by_envelope, gaussian_loss(truth, predicted), box_loss)
        box_loss = ops.where(positive, box_loss, 0.0)
        return {"class_loss": ops.sum(class_loss) / total, "box_loss": ops.sum(box_loss) / total}

    def match(
        self, boxes: Tensor, labels: Tensor, height: Tensor, width: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns, each (B, N), every anchor's best IoU with a box turned upright, and which box.

        `boxes` (B, G, 5) are in RDD's form. An IoU under 0.4 may be reported as less.
        """
        cx, cy, w, h, _ = (v[..., None] for v in columns(boxes))
        w = ops.where(labels[..., None] == -1, 0.0, w)  # padding overlaps nothing
        shapes, per_cell = np.array(self.anchors.shapes, "float32"), len(self.anchors.shapes)
        # Overlap is a length along x times one along y. Working those out first, and pairing
        # them afterwards, keeps all but a few tensors small.
        steps_x, steps_y, shape = self._neighbourhood()
        (step_x, shape_x), pick_x = np.unique([steps_x, shape], axis=1, return_inverse=True)
        (step_y, shape_y), pick_y = np.unique([steps_y, shape], axis=1, return_inverse=True)
        matches = []
        for stride, rows, cols, _ in self.anchors.levels(height, width):
            across, col = _along_axis(cx, w, step_x, shapes[shape_x, 0], stride, cols)
            down, row = _along_axis(cy, h, step_y, shapes[shape_y, 1], stride, rows)
            shared = ops.take(across, pick_x, axis=2) * ops.take(down, pick_y, axis=2)
            overlap = shared / (w * h + shapes[shape].prod(axis=1) * stride**2 - shared)
            numbers = ops.take(col * per_cell + shape_x, pick_x, axis=2)
            numbers += ops.take(row * cols * per_cell, pick_y, axis=2)
            matches.append(best_claims(numbers, overlap, rows * cols * per_cell))
            # This changes no value. It makes each level wait for the last, or a graph would hold
            # every level's working memory at once.
            cx, cy = (ops.where(ops.min(matches[-1][1]) >= 0, v, 0.0) for v in (cx, cy))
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


def _along_axis(
    centre: Tensor, side: Tensor, steps: Tensor, anchor_sides: Tensor, stride: int, cells: Tensor
) -> tuple[Tensor, Tensor]:
    """Returns the length that a box shares with each anchor `steps` cells away, and that cell."""
    cell, position, exists = steps_from(centre, steps, stride, cells)
    partly = (side + anchor_sides * stride) / 2 - ops.abs(position - centre)
    length = ops.relu(ops.minimum(partly, ops.minimum(side, anchor_sides * stride)))
    return ops.where(exists, length, 0.0), cell
