"""HISRDD's loss."""

from dataclasses import dataclass

import keras
from keras import ops

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.convert import envelopes
from kerasrdd.data.augment import IGNORED
from kerasrdd.layers.base import Tensor
from kerasrdd.losses.matching import (
    as_slots,
    decoupled_candidates,
    learnable,
    scatter_max,
    uncontested,
)
from kerasrdd.losses.replicas import over_replicas
from kerasrdd.losses.saving import Loss
from kerasrdd.losses.taught import known_background, only_envelopes
from kerasrdd.losses.terms import gaussian_loss, logit_floor, quality_focal_loss, rotated_iou_loss

LEAST_QUALITY = 0.3  # what a best anchor should score while its box is still poor
FEW_OBJECTS = 4.0


@keras.saving.register_keras_serializable("kerasrdd")
@dataclass(frozen=True)
class DecoupledLoss(Loss):
    """Scores a network's `logits` (B, N, classes) and `offsets` (B, N, 5) against padded targets.

    Each object takes its `candidates` best anchors by rotation-decoupled matching. They are
    weighted by that fit and by how well their predictions already overlap the object. Scores
    learn the weighted overlap; boxes learn from a Gaussian and an exact IoU term. Each class
    weighs as the root of its count in the batch, so that a car park doesn't drown a bridge.
    """

    anchors: Anchors
    candidates: int = 12
    class_weight: float = 1.0
    box_weight: float = 1.0

    def __call__(
        self, targets: dict[str, Tensor], outputs: dict[str, Tensor], height: Tensor, width: Tensor
    ) -> dict[str, Tensor]:
        """Returns `class_loss` and `box_loss`, in float32, for images of this padded size.

        `targets` has `boxes` (B, G, 5) and `labels` (B, G): -1 is padding, and -2 a region that
        is neither an object nor background.
        """
        logits, offsets = (ops.cast(outputs[key], "float32") for key in ("logits", "offsets"))
        batch, anchor_count, classes = ops.shape(logits)
        labels, boxes = targets["labels"][..., None], learnable(targets)

        numbers, fit = decoupled_candidates(boxes, self.anchors, height, width, self.candidates)
        slots = as_slots(numbers, anchor_count)
        slot_count = batch * anchor_count
        located = self.anchors.locate(numbers, height, width, ops)
        predicted = self.anchors.decode(
            ops.take(ops.reshape(offsets, (-1, 5)), slots, axis=0), located, ops
        )
        if "envelopes" in targets:
            by_envelope = only_envelopes(labels, targets)[..., None]
            predicted = ops.where(by_envelope, envelopes(predicted, ops), predicted)
        truth = boxes[:, :, None]
        iou_loss = rotated_iou_loss(truth, predicted)
        overlap = ops.stop_gradient(1 - iou_loss)

        merit = ops.where(labels >= 0, ops.sqrt(fit) * ops.square(overlap + 0.1) / 2, 0.0)
        merit = ops.where(uncontested(slots, merit, slot_count), merit, 0.0)
        weight = merit / ops.maximum(ops.max(merit, axis=-1, keepdims=True), 1e-30)
        class_weights = _class_weights(targets["labels"], classes)
        balanced = weight * ops.take(class_weights, ops.maximum(labels, 0))
        total = ops.maximum(over_replicas(ops.sum(balanced)), 1.0)
        box_loss = ops.sum(balanced * (iou_loss + gaussian_loss(truth, predicted))) / total

        best = ops.max(overlap * ops.sign(weight), axis=-1, keepdims=True)
        quality = weight * (LEAST_QUALITY + (1 - LEAST_QUALITY) * best)
        quality = scatter_max(
            quality, slots * classes + ops.maximum(labels, 0), slot_count * classes
        )
        quality = ops.reshape(quality, (-1, classes))
        # A region may be too small to hold a cell's centre, so its best anchors are spared too.
        spared = scatter_max(
            ops.cast((labels == IGNORED) & (fit > 0), "float32"), slots, slot_count
        )
        known = known_background(targets, self.anchors, height, width, classes)
        known = ops.reshape(known, (-1, classes)) & (spared[:, None] == 0)
        # An object of one class is not of another, whatever else is ignored or unlabelled there.
        counted = known | (ops.max(quality, axis=1, keepdims=True) > 0)
        class_loss = quality_focal_loss(quality, ops.reshape(logits, (-1, classes)))
        class_loss = ops.sum(ops.where(counted, class_loss, 0.0), axis=0)
        class_loss = ops.sum(class_loss * class_weights) / total + logit_floor(logits)
        return {
            "class_loss": self.class_weight * class_loss,
            "box_loss": self.box_weight * box_loss,
        }


def _class_weights(labels: Tensor, classes: int) -> Tensor:
    """Returns (classes,) weights from 0 to 1, for a class's objects and its background alike."""
    found = ops.cast(labels >= 0, "float32")
    counts = ops.segment_sum(ops.ravel(found), ops.ravel(ops.maximum(labels, 0)), classes)
    return ops.rsqrt(ops.maximum(over_replicas(counts) / FEW_OBJECTS, 1.0))
