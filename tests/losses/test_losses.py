import numpy as np
import pytest
import tensorflow as tf
from helpers import random_boxes

from kerasrdd import boxes, losses
from kerasrdd.losses.matching import uncontested
from kerasrdd.models.hisrdd import ANCHORS

SIZE = 256
COUNT = 3 * (32**2 + 16**2 + 8**2)


def gradients(truth, labels, dtype="float32"):
    """Returns the loss of blank outputs, and its gradients for logits and offsets."""
    outputs = {
        "logits": tf.zeros((1, COUNT, 2), dtype) - 2,
        "offsets": tf.zeros((1, COUNT, 5), dtype),
    }
    targets = {"boxes": tf.constant([truth], "float32"), "labels": tf.constant([labels])}
    with tf.GradientTape() as tape:
        tape.watch(outputs)
        loss = sum(losses.DecoupledLoss(ANCHORS)(targets, outputs, SIZE, SIZE).values())
    found = tape.gradient(loss, outputs)
    return float(loss), found["logits"][0].numpy(), found["offsets"][0].numpy()


def test_anchors_are_numbered_by_level_cell_and_shape():
    located = ANCHORS.locate(np.array([0, 1, 2, 3 * 9, 3 * 32, 3 * 41]), 32, 64)
    expected = [
        [4, 4, 32, 32],
        [4, 4, 64, 16],
        [4, 4, 16, 64],
        [12, 12, 32, 32],
        [8, 8, 64, 64],
        [48, 16, 128, 128],
    ]
    np.testing.assert_array_equal(located[:, :4], expected)


def test_tensor_iou_equals_numpy_iou():
    random = np.random.default_rng(0)
    a, b = random_boxes(random, 300, 40), random_boxes(random, 300, 40)
    b[:50] = a[:50] + 10.0 ** random.uniform(-7, -2, (50, 5))
    found = 1 - losses.rotated_iou_loss(tf.constant(a, "float32"), tf.constant(b, "float32"))
    np.testing.assert_allclose(found, np.diag(boxes.iou(a, b)), atol=1e-4)


def test_a_turned_square_has_a_loss_and_an_angle_gradient():
    predicted = tf.Variable([[50, 50, 30, 30, np.radians(30)]], dtype="float32")
    with tf.GradientTape() as tape:
        loss = losses.rotated_iou_loss(tf.constant([[50.0, 50, 30, 30, 0]]), predicted)
    assert loss[0] > 0.2 and tape.gradient(loss, predicted)[0, 4] > 0.05


@pytest.mark.parametrize("term", [losses.gaussian_loss, losses.rotated_iou_loss])
def test_there_is_no_seam_at_45_degrees(term):
    truth = tf.constant([[50.0, 50, 80, 10, np.radians(46)]])
    assert term(truth, tf.constant([[50.0, 50, 10, 80, np.radians(-44)]]))[0] < 1e-2


@pytest.mark.parametrize("degrees", [0, 25, 70, 90])
def test_a_long_box_takes_an_anchor_of_its_shape_at_any_angle(degrees):
    box = tf.constant([[[120.0, 120, 128, 32, np.radians(degrees)]]])
    numbers, _ = losses.decoupled_candidates(box, ANCHORS, SIZE, SIZE, 1)
    shape = [128, 32] if degrees < 45 else [32, 128]
    np.testing.assert_array_equal(
        ANCHORS.locate(numbers.numpy(), SIZE, SIZE)[0, 0, 0], [120, 120, *shape, 16]
    )


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    "box",
    [
        [100, 100, 2, 1, 0.3],
        [9, 9, 0, 0, 0],
        [90, 90, 9000, 7000, 1],
        [100, 100, 32, 32, 0],
        [-6, 258, 50, 30, 0],
    ],
)
def test_every_object_gets_a_positive_and_finite_gradients(box, dtype):
    loss, logits, offsets = gradients([box], [1], dtype)
    assert np.isfinite(loss) and np.isfinite(logits).all() and np.isfinite(offsets).all()
    assert (logits[:, 1] < 0).any() and (logits[:, 0] >= 0).all()


def test_no_object_in_a_crowd_loses_all_its_anchors():
    crowd = tf.constant(
        [[[4 + 6.0 * (i % 40), 4 + 6.0 * (i // 40), 5, 3, 0.3] for i in range(1500)]]
    )
    numbers, fit = losses.decoupled_candidates(crowd, ANCHORS, SIZE, SIZE, 12)
    assert np.any(uncontested(numbers, fit, COUNT), axis=-1).all()


def test_an_empty_image_lowers_every_score():
    loss, logits, offsets = gradients([[np.nan] * 5], [-1])
    assert 0 < loss < np.inf and (logits > 0).all() and not offsets.any()


def test_an_ignored_region_teaches_nothing():
    _, logits, offsets = gradients([[100, 100, 60, 20, 0.3]], [-2])
    untaught = ANCHORS.locate(np.flatnonzero(logits[:, 0] == 0), SIZE, SIZE)
    assert len(untaught) and np.abs(untaught[:, :2] - 100).max() < 50
    assert (logits >= 0).all() and not offsets.any()
