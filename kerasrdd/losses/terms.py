"""Loss terms, element by element. Boxes are (..., 5) float32 tensors."""

from keras import ops

from kerasrdd.boxes.convert import columns
from kerasrdd.boxes.overlap import in_frame_of, paired_iou
from kerasrdd.layers.base import Tensor
from kerasrdd.losses.replicas import over_replicas

LOGIT_FLOOR, FLOOR_WEIGHT = -12.0, 0.01


def quality_focal_loss(quality: Tensor, logits: Tensor) -> Tensor:
    """Teaches a score to equal `quality`, from 0 to 1, and spends little on what is learned."""
    return cross_entropy(quality, logits) * ops.square(ops.sigmoid(logits) - quality)


def rotated_iou_loss(truth: Tensor, predicted: Tensor) -> Tensor:
    """One less the exact IoU. Unlike a Gaussian loss, it sees a square's angle."""
    return 1 - paired_iou(truth, predicted, ops)


def gaussian_loss(truth: Tensor, predicted: Tensor) -> Tensor:
    """A damped Kullback-Leibler divergence between the boxes as Gaussians.

    Unlike IoU, it has a gradient when they don't overlap. Sides must be above zero.
    """
    _, _, true_w, true_h, _ = columns(truth)
    x, y, w, h, angle = in_frame_of(truth, predicted, ops)
    shift = ops.square(x / true_w) + ops.square(y / true_h)
    aligned = ops.square(w / true_w) + ops.square(h / true_h)
    crossed = ops.square(h / true_w) + ops.square(w / true_h)
    spread = aligned + (crossed - aligned) * ops.square(ops.sin(angle))
    divergence = 6 * shift + spread / 2 - ops.log(w / true_w * h / true_h) - 1
    return ops.log1p(ops.sqrt(ops.relu(divergence) + 1e-4) - 1e-2)


def cross_entropy(wanted: Tensor, logits: Tensor) -> Tensor:
    return ops.softplus(logits) - wanted * logits


def focal_loss(wanted: Tensor, logits: Tensor) -> Tensor:
    """Focal loss with alpha 0.25 and gamma 2, for `wanted` of 0 or 1."""
    return (0.75 - 0.5 * wanted) * quality_focal_loss(wanted, logits)


def logit_floor(logits: Tensor) -> Tensor:
    """A slight penalty, one number, on logits far below any that matter.

    Without norms, a level that never has a positive would push its logits down without end,
    until its activations blow up and invent boxes.
    """
    excess = ops.sum(ops.square(ops.relu(LOGIT_FLOOR - logits)))
    return FLOOR_WEIGHT * excess / over_replicas(ops.size(logits))


def smooth_l1(error: Tensor) -> Tensor:
    size = ops.abs(error)
    return ops.where(size < 1, size * size / 2, size - 0.5)


def giou_loss(truth: Tensor, predicted: Tensor) -> Tensor:
    """One less the generalised IoU of upright boxes. `truth` must have an area."""
    sides, other_sides = truth[..., 2:4], predicted[..., 2:4]
    shift, both = ops.abs(truth[..., :2] - predicted[..., :2]), (sides + other_sides) / 2

    def area(lengths: Tensor) -> Tensor:
        return lengths[..., 0] * lengths[..., 1]

    shared = area(ops.relu(ops.minimum(both - shift, ops.minimum(sides, other_sides))))
    hull = area(ops.maximum(both + shift, ops.maximum(sides, other_sides)))
    union = area(sides) + area(other_sides) - shared
    return 2 - shared / union - union / hull
