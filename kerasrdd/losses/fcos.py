"""The assignment and loss of FCOS and HISFCOS."""

import math
from dataclasses import dataclass

import keras
from keras import ops

from kerasrdd.boxes.codings import Locations
from kerasrdd.boxes.convert import columns, envelopes
from kerasrdd.layers.base import Tensor
from kerasrdd.losses.matching import assigned, best_claims, cells_around, learnable, square_steps
from kerasrdd.losses.replicas import over_replicas
from kerasrdd.losses.saving import Loss
from kerasrdd.losses.taught import known_background
from kerasrdd.losses.terms import cross_entropy, focal_loss, giou_loss, logit_floor

RADIUS = 1.5  # strides; a positive lies this near its box's centre, so within 3 x 3 cells


@keras.saving.register_keras_serializable("kerasrdd")
@dataclass(frozen=True)
class FCOSLoss(Loss):
    """Focal, GIoU and centre-ness losses. Called as `DecoupledLoss` is.

    Attributes:
        limits: Where each level hands over to the next, as a location's largest distance to a
            side of its box, in pixels.
        floor: Our addition for heads without norms: see `logit_floor`.
    """

    anchors: Locations
    limits: tuple[float, ...]
    floor: bool = False

    def __call__(
        self, targets: dict[str, Tensor], outputs: dict[str, Tensor], height: Tensor, width: Tensor
    ) -> dict[str, Tensor]:
        logits, offsets = (ops.cast(outputs[key], "float32") for key in ("logits", "offsets"))
        boxes = envelopes(learnable(targets), ops)
        claimed, owner = self.assign(boxes, targets["labels"], height, width)
        labels, truth, located = assigned(
            owner, boxes, targets["labels"], self.anchors, height, width
        )
        positive = claimed & (labels >= 0)
        counts = ops.maximum(ops.sum(ops.cast(positive, "float32"), axis=1), 1.0)
        counts *= over_replicas(ops.shape(logits)[0])

        def mean(losses: Tensor, counted: Tensor) -> Tensor:
            return ops.sum(ops.sum(ops.where(counted, losses, 0.0), axis=1) / counts)

        wanted = ops.one_hot(ops.where(positive, labels, -1), logits.shape[-1], dtype="float32")
        known = known_background(targets, self.anchors, height, width, logits.shape[-1])
        class_loss = ops.where(positive[..., None] | known, focal_loss(wanted, logits), 0.0)
        class_loss = mean(ops.sum(class_loss, axis=-1), positive | ~claimed)
        shift, half = ops.abs(located[..., :2] - truth[..., :2]), truth[..., 2:4] / 2
        centreness = ops.sqrt(ops.prod(ops.relu(half - shift) / (half + shift), axis=-1))
        predicted = self.anchors.decode(offsets, located, ops)
        return {
            "class_loss": class_loss + logit_floor(logits) if self.floor else class_loss,
            "box_loss": mean(giou_loss(truth, predicted), positive),
            "centreness_loss": mean(cross_entropy(centreness, offsets[..., 4]), positive),
        }

    def assign(
        self, boxes: Tensor, labels: Tensor, height: Tensor, width: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns, each (B, N), whether a location has a box, and which: the smallest wins."""
        cx, cy, w, h, _ = (v[..., None] for v in columns(boxes))
        levels, bounds = self.anchors.levels(height, width), (0, *self.limits)
        matches = []
        for level, (stride, rows, cols, _) in enumerate(levels):
            highest = bounds[level + 1] if level + 1 < len(levels) else math.inf
            x, y, cell, inside = cells_around(cx, cy, *square_steps(3), stride, rows, cols)
            dx, dy = ops.abs(x - cx), ops.abs(y - cy)
            largest = ops.maximum(dx + w / 2, dy + h / 2)
            inside &= (dx < w / 2) & (dy < h / 2) & (ops.maximum(dx, dy) < RADIUS * stride)
            inside &= (largest > bounds[level]) & (largest <= highest) & (labels[..., None] != -1)
            matches.append(best_claims(cell, ops.where(inside, 1 / (w * h), 0.0), rows * cols))
        merit, owner = (ops.concatenate(parts, axis=1) for parts in zip(*matches, strict=True))
        return merit > 0, owner
