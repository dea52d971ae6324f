import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from helpers import generated_weight, random_boxes

import kerasrdd
from kerasrdd import RDD, InputError
from kerasrdd.boxes import canonical, iou
from kerasrdd.losses import RDDLoss
from kerasrdd.models import pytorch_import as checkpoints
from kerasrdd.models.rdd import rdd_anchors

ANCHORS = rdd_anchors((1, 2, 4, 8), 5)
COUNT = 14322  # anchors of an image 128 high and 256 wide


@pytest.fixture(scope="module")
def authors_state(real_data):
    shapes = json.loads((real_data / "oracles/rdd_checkpoint/keys.json").read_text())
    return {
        name: np.array(generated_weight(name, shape), "float32") for name, shape in shapes.items()
    }


def test_a_converted_checkpoint_gives_its_authors_outputs(authors_state, real_data):
    model = checkpoints.from_state(authors_state, "newer", Path("dota.pth"))
    expected = np.load(real_data / "oracles/rdd_checkpoint/expected.npz")
    outputs = {key: value[0].numpy() for key, value in model(expected["image"][None]).items()}
    for key in ("logits", "offsets"):
        np.testing.assert_allclose(outputs[key], expected[key], atol=1e-3)
    located = model.anchors.locate(np.arange(COUNT), 128, 256)
    np.testing.assert_allclose(located[:, :4], expected["anchors"], rtol=1e-6)
    np.testing.assert_allclose(
        model.anchors.decode(outputs["offsets"], located), expected["boxes"], rtol=1e-4, atol=1e-3
    )
    assert model.classes[9] == "ship" and model.arguments["backbone"] == "resnet101"


def test_the_original_anchor_order_is_rearranged():
    # Scale first: three shapes (square, wide, tall) at each of three scales. Two classes.
    original = np.repeat([0, 1, 2, 10, 11, 12, 20, 21, 22], 2) + np.tile([0, 0.5], 9)
    (newer,) = checkpoints._reordered_outputs(
        {"predict.a.0.body.3.bias": original}, (1, 2)
    ).values()
    assert newer[::2].tolist() == [0, 10, 20, 1, 2, 11, 12, 21, 22]
    assert (newer[1::2] - newer[::2] == 0.5).all()


@pytest.mark.parametrize("zipped", [True, False])
def test_both_of_pytorchs_formats_are_read(zipped, tmp_path):
    torch = pytest.importorskip("torch")
    state = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 3), torch.nn.BatchNorm2d(3)).state_dict()
    state["half"] = torch.ones(2).half()
    state["view"] = state["0.weight"][1:].transpose(0, 2)
    state["parameter"] = torch.nn.Parameter(torch.rand(4))
    torch.save(state, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    read = checkpoints.read_checkpoint(tmp_path / "a.pth")
    assert {k: v.tolist() for k, v in read.items()} == {k: v.tolist() for k, v in state.items()}
    (tmp_path / "cut.pth").write_bytes((tmp_path / "a.pth").read_bytes()[:-3])
    with pytest.raises(InputError, match=r"cut.pth: not a PyTorch file"):
        checkpoints.read_checkpoint(tmp_path / "cut.pth")
    with pytest.raises(InputError, match=r"a.pth: not an RDD checkpoint"):
        checkpoints.convert_checkpoint(tmp_path / "a.pth", "newer")


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
def test_a_checkpoint_runs_no_code(tmp_path):
    pytest.importorskip("torch")

    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "a.pth").write_bytes(pickle.dumps(Touches()))
    with pytest.raises(InputError, match="weights alone"):
        checkpoints.read_checkpoint(tmp_path / "a.pth")
    assert not (tmp_path / "ran").exists()


def test_matching_and_loss_equal_the_authors(real_data):
    expected = json.loads((real_data / "oracles/rdd_loss/expected.json").read_text())
    boxes = tf.constant([expected["boxes"], [[0, 0, 1, 1, 0]] * 5], "float32")
    labels, random = tf.constant([expected["labels"], [-1] * 5]), np.random.RandomState(1)
    overlap, owner = (part.numpy() for part in RDDLoss(ANCHORS).match(boxes, labels, 128, 256))
    assert np.bincount(owner[overlap > 0.5], minlength=5).tolist() == expected["positives_per_box"]
    assert ((overlap >= 0.4) & (overlap <= 0.5)).sum() == expected["ignored"]
    outputs = {"logits": random.standard_normal((2, COUNT, 15)) - 4}
    outputs["offsets"] = random.standard_normal((2, COUNT, 5))
    terms = RDDLoss(ANCHORS)({"boxes": boxes, "labels": labels}, outputs, 128, 256)
    for name, value in terms.items():
        assert float(value) == pytest.approx(expected[name], abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_nearby_matching_equals_trying_every_anchor(seed):
    boxes = canonical(random_boxes(np.random.default_rng(seed), 60, 260, (5, 200))) - [
        20,
        70,
        0,
        0,
        0,
    ]
    upright = np.array([1, 1, 1, 1, 0])
    every = iou(ANCHORS.locate(np.arange(COUNT), 128, 256) * upright, boxes * upright)
    found = RDDLoss(ANCHORS).match(
        tf.constant(boxes[None], "float32"), tf.zeros((1, 60), "int32"), 128, 256
    )
    overlap, owner, matters = found[0][0].numpy(), found[1][0].numpy(), every.max(axis=1) >= 0.4
    np.testing.assert_allclose(overlap[matters], every.max(axis=1)[matters], atol=1e-5)
    np.testing.assert_allclose(every[matters, owner[matters]], overlap[matters], atol=1e-5)
    assert matters.sum() > 100 and (overlap[~matters] < 0.4 + 1e-5).all()


def test_our_options_reach_a_tiny_object():
    targets = {"boxes": tf.constant([[[30.0, 100, 6, 5, 0.2]]]), "labels": tf.constant([[0]])}
    outputs = {"logits": tf.zeros((1, COUNT, 1)), "offsets": tf.zeros((1, COUNT, 5))}
    paper = RDDLoss(ANCHORS)(targets, outputs, 128, 256)
    ours = RDDLoss(ANCHORS, force_best=True, focal=True, decoded=True)(targets, outputs, 128, 256)
    assert paper["box_loss"] == 0 and 0 < ours["box_loss"] < 5
    assert ours["class_loss"] < paper["class_loss"] / 4


@pytest.mark.parametrize(
    ("kind", "classes", "arguments", "count"),
    [
        (RDD, 15, {}, 68_586_100),
        (RDD, 1, {"aspects": (1.5, 3, 5, 8)}, 65_405_200),
        (RDD, 2, {"aspects": (1, 2), "levels": 4}, 60_063_548),
        (kerasrdd.HISFCOS, 20, {}, 32_663_614),
        (kerasrdd.FCOS, 20, {}, 32_157_022),
        (kerasrdd.HISFCOS, 20, {"head": "plain4"}, 35_936_574),
        (kerasrdd.HISFCOS, 20, {"head": "plain2"}, 33_575_230),
    ],
)
def test_parameter_counts_are_the_authors(kind, classes, arguments, count):
    model = kind([str(i) for i in range(classes)], weights=None, **arguments)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == count
