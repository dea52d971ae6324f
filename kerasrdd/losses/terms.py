"""Loss terms, element by element. Boxes are (..., 5) float32 tensors."""

from keras import ops

from kerasrdd.boxes.convert import columns
from kerasrdd.boxes.overlap import in_frame_of, paired_iou
from kerasrdd.layers.base import Tensor


def quality_focal_loss(quality: Tensor, logits: Tensor) -> Tensor:
    """Teaches a score to equal `quality`, from 0 to 1, and spends little on what is learned."""
    return (ops.softplus(logits) - quality * logits) * ops.square(ops.sigmoid(logits) - quality)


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
