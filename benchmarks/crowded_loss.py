"""Peak memory of RDD's matching, loss and gradient for 12 DOTA tiles of 1,500 objects each."""

import resource

import numpy as np
import tensorflow as tf
from timing import median_seconds

from kerasrdd.losses import RDDLoss
from kerasrdd.models.rdd import rdd_anchors

BATCH, OBJECTS, SLOTS, SIDE, CLASSES, ANCHORS = 12, 1500, 2048, 768, 15, 257_796


def main():
    # A grid of boxes, each the size of the smallest anchor, so that each must have a positive.
    row, col = np.divmod(np.arange(SLOTS), 47)
    boxes = np.column_stack([12 + 16 * col, 12 + 16 * row, np.full((SLOTS, 3), [24, 24, 0.3])])
    labels = np.where(np.arange(SLOTS) < OBJECTS, np.arange(SLOTS) % CLASSES, -1)
    targets = {
        "boxes": tf.constant([boxes] * BATCH, "float32"),
        "labels": tf.constant([labels] * BATCH, "int32"),
    }
    outputs = {
        "logits": tf.random.normal((BATCH, ANCHORS, CLASSES), -4),
        "offsets": tf.random.normal((BATCH, ANCHORS, 5)),
    }
    loss = RDDLoss(rdd_anchors((1, 2, 4, 8), 5))

    @tf.function
    def step(targets, outputs):
        with tf.GradientTape() as tape:
            tape.watch(outputs)
            total = sum(loss(targets, outputs, SIDE, SIDE).values())
        return tape.gradient(total, outputs)

    time = median_seconds(step, targets, outputs, repeats=3)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    overlap, owner = (part.numpy() for part in loss.match(*targets.values(), SIDE, SIDE))
    fewest = min(len(np.unique(o[v > 0.5])) for v, o in zip(overlap, owner, strict=True))
    print(
        f"{time:.1f} s, peak {peak:.2f} GB for the process, {fewest} of {OBJECTS} objects matched"
    )


if __name__ == "__main__":
    main()
