import json

import numpy as np
import pytest
import tensorflow as tf
from helpers import fill_units, generated_weight, random_boxes

from kerasrdd import layers, losses
from kerasrdd.boxes import to_xyxy
from kerasrdd.boxes.codings import Locations

LOCATIONS, LIMITS = Locations((8, 16, 32)), (32, 96)
POINTS = LOCATIONS.locate(np.arange(32**2 + 16**2 + 8**2), 256, 256)


def test_the_light_head_equals_its_authors(real_data):
    folder = real_data / "oracles/hisfcos_network"
    shapes, expected = (
        json.loads((folder / "keys.json").read_text()),
        np.load(folder / "expected.npz"),
    )
    state = {name: generated_weight(name, shape) for name, shape in shapes["head"].items()}
    for part in ("weight", "bias"):
        state[f"box.{part}"] = np.concatenate(
            [state[f"reg_pred.{part}"], state[f"cnt_logits.{part}"]]
        )
    head = layers.DistanceHead(20, width=64)
    head.build([(1, None, None, 64)])
    light = head.shared
    units = [
        (light.expand, "pw1", "gn1"),
        (light.depthwise, "dw1", "gn2"),
        (light.project, "pw2", None),
        (light.class_branch, "cls_conv.0", "cls_conv.1"),
        (light.box_branch, "reg_conv.0", "reg_conv.1"),
        (light.class_output, "cls_logits", None),
        (light.box_output, "box", None),
    ]
    fill_units(units, state)
    head.scales.assign([state[f"scale_exp.{level}.scale"][0] for level in range(5)])
    (logits,), (terms,) = head([expected["features"][None]])
    np.testing.assert_allclose(logits[0], expected["logits"], atol=1e-4)
    np.testing.assert_allclose(terms[0, ..., 4:], expected["centerness"], atol=1e-4)
    np.testing.assert_allclose(np.exp(terms[0, ..., :4]), expected["distances"], atol=1e-4)


def obvious_loss(boxes, labels, logits, offsets):
    """One image's three terms, location by location."""
    sums, positives = np.zeros(3), 0
    for (x, y, *_, stride), scores, outputs in zip(POINTS, logits, offsets, strict=True):
        low, high = {8: (0, 32), 16: (32, 96), 32: (96, np.inf)}[stride]
        distances = (np.array([x, y, x, y]) - to_xyxy(boxes)) * [1, 1, -1, -1]
        fits = (distances.min(axis=1) > 0) & (
            np.abs(boxes[:, :2] - [x, y]).max(axis=1) < 1.5 * stride
        )
        fits &= (distances.max(axis=1) > low) & (distances.max(axis=1) <= high)
        p, wanted = 1 / (1 + np.exp(-scores)), np.zeros(len(scores), bool)
        if fits.any():
            best = np.where(fits, boxes[:, 2] * boxes[:, 3], np.inf).argmin()
            wanted[labels[best]], positives = True, positives + 1
            true, found = distances[best], np.exp(outputs[:4])
            a, b, shared, hull = (
                (d[0] + d[2]) * (d[1] + d[3])
                for d in (true, found, np.minimum(true, found), np.maximum(true, found))
            )
            sums[1] += 1 - shared / (a + b - shared) + (hull - (a + b - shared)) / hull
            centred = np.sqrt(
                np.prod(np.minimum(true[:2], true[2:]) / np.maximum(true[:2], true[2:]))
            )
            c = 1 / (1 + np.exp(-outputs[4]))
            sums[2] -= centred * np.log(c) + (1 - centred) * np.log(1 - c)
        sums[0] -= np.where(
            wanted, 0.25 * (1 - p) ** 2 * np.log(p), 0.75 * p**2 * np.log(1 - p)
        ).sum()
    return sums / max(positives, 1)


@pytest.mark.parametrize("seed", range(2))
def test_the_loss_equals_an_obvious_one(seed):
    random = np.random.default_rng(seed)
    boxes = random_boxes(random, 30, 256, (6, 220)) * [1, 1, 1, 1, 0]
    labels = random.integers(3, size=30)
    logits, offsets = (random.normal(m, 1, (2, len(POINTS), n)) for m, n in ((-2, 3), (2, 5)))
    expected = obvious_loss(boxes, labels, logits[0], offsets[0])
    expected += obvious_loss(boxes[:0], labels[:0], logits[1], offsets[1])
    targets = {
        "boxes": tf.constant([boxes] * 2, "float32"),
        "labels": tf.constant([labels, [-1] * 30], "int32"),
    }
    terms = losses.FCOSLoss(LOCATIONS, LIMITS)(
        targets, {"logits": logits, "offsets": offsets}, 256, 256
    )
    np.testing.assert_allclose(list(terms.values()), expected / 2, rtol=1e-4)


def test_the_score_joins_class_and_centreness():
    from kerasrdd.inference.decoding import decode

    logits, offsets = np.full((len(POINTS), 2), -30.0), np.zeros((len(POINTS), 5))
    logits[33, 1], offsets[33] = np.log(0.32 / 0.68), [*np.log([2, 4, 6, 16]), 0]
    found = decode(logits, offsets, LOCATIONS, (256, 256), 0.35)
    np.testing.assert_allclose(to_xyxy(found.boxes), [[10, 8, 18, 28]])
    assert (found.scores.tolist(), found.labels.tolist()) == (pytest.approx([0.4]), [1])
