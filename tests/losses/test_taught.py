"""What is not labelled is not taught."""

import numpy as np
import pytest
import shapely
import tensorflow as tf
from helpers import random_boxes

from kerasrdd import losses
from kerasrdd.boxes import to_corners
from kerasrdd.boxes.codings import Locations
from kerasrdd.boxes.convert import envelopes
from kerasrdd.losses.taught import known_background
from kerasrdd.models.hisrdd import ANCHORS
from kerasrdd.models.rdd import rdd_anchors

SIZE = 128
LOSSES = [
    losses.DecoupledLoss(ANCHORS),
    losses.RDDLoss(rdd_anchors((1,), 3), force_best=True),
    losses.FCOSLoss(Locations((8, 16, 32)), (32, 96)),
]


def located(anchors):
    return anchors.locate(np.arange((16**2 + 8**2 + 4**2) * len(anchors.shapes)), SIZE, SIZE)


def inside(boxes, anchors):
    area = shapely.union_all(shapely.polygons(to_corners(boxes)))
    return shapely.contains_xy(area, *located(anchors)[:, :2].T)


def score_gradients(loss, box, label, **more):
    count = len(located(loss.anchors))
    outputs = {"logits": tf.fill((1, count, 2), -2.0), "offsets": tf.zeros((1, count, 5))}
    targets = {"boxes": np.float32([[box]]), "labels": [[label]], **more}
    with tf.GradientTape() as tape:
        tape.watch(outputs)
        terms = loss({key: tf.constant(x) for key, x in targets.items()}, outputs, SIZE, SIZE)
    return tape.gradient(terms["class_loss"], outputs["logits"])[0].numpy()


@pytest.mark.parametrize("seed", range(4))
def test_the_cells_within_regions_are_those_that_shapely_finds(seed):
    boxes = random_boxes(np.random.default_rng(seed), 6, SIZE, (5, 90))
    boxes[:2, 4] = 0, np.pi / 2
    targets = {"boxes": tf.constant([boxes], "float32"), "labels": tf.constant([[-2] * 5 + [0]])}
    known = known_background(targets, ANCHORS, SIZE, SIZE, 1).numpy()[0, :, 0]
    np.testing.assert_array_equal(known, ~inside(boxes[:5], ANCHORS))


@pytest.mark.parametrize("loss", LOSSES)
def test_a_region_is_ignored_over_its_whole_area_for_its_own_class(loss):
    region = [64, 64, 120, 70, 0.3]
    within = inside([region], loss.anchors)
    assert not score_gradients(loss, region, -2)[within].any()
    gradients = score_gradients(loss, region, -2, ignored_labels=[[1]])
    assert not gradients[within, 1].any()
    assert gradients[within, 0].astype(bool).mean() > 0.8 and gradients[~within].mean() > 0


@pytest.mark.parametrize("loss", LOSSES)
def test_a_class_that_is_not_labelled_is_not_background(loss):
    box = [40, 40, 30, 26, 0]
    gradients = score_gradients(loss, box, 0, labelled=[[True, False]])
    far = ~inside([[40, 40, 70, 70, 0]], loss.anchors)
    assert not gradients[far, 1].any() and gradients[far, 0].all()
    assert (gradients[gradients[:, 0] < 0, 1] > 0).all()  # the object is of no other class


def test_a_turned_box_that_fills_an_upright_label_has_no_loss():
    turned, places = np.array([60, 60, 60, 14, 0.7]), located(ANCHORS)
    shifts = (turned[:2] - places[:, :2]) / places[:, 4:]
    offsets = np.column_stack([shifts, np.log(turned[2:4] / places[:, 2:4]), [1.4] * len(places)])
    outputs = {
        "logits": tf.zeros((1, len(places), 1)),
        "offsets": tf.constant([offsets], "float32"),
    }
    targets = {"boxes": tf.constant([[envelopes(turned)]], "float32"), "labels": tf.constant([[0]])}
    as_envelope, as_box = (
        LOSSES[0](targets | {"envelopes": tf.constant([[flag]])}, outputs, SIZE, SIZE)["box_loss"]
        for flag in (True, False)
    )
    assert as_envelope < 0.01 and as_box > 0.5
