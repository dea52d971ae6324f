"""A user's own loss or layers outlive saving, and new classes."""

from dataclasses import replace

import keras
import numpy as np
import pytest
from helpers import shapes_scene, tiny_backbone, tiny_model

import kerasrdd
from kerasrdd import InputError
from kerasrdd.models.new_classes import with_classes

IMAGE, BOXES, _ = shapes_scene(0)
BATCH = IMAGE[None], {"boxes": np.float32([BOXES]), "labels": np.int32([[1, 0]])}


@keras.saving.register_keras_serializable("tests")
def constant_loss(targets, outputs, height, width):
    return {"constant": 0 * keras.ops.sum(outputs["logits"]) + 7}


@keras.saving.register_keras_serializable("tests")
class Renamed(kerasrdd.HISRDD):
    """Its scores come from a layer that is not called `class_output`."""

    def build(self, input_shape):
        self.head.class_output.name = "scores"
        super().build(input_shape)


def reloaded(model, folder):
    model.save(folder / "model.keras")
    return kerasrdd.load(folder / "model.keras")


def test_a_replaced_loss_is_saved(tmp_path):
    model = tiny_model()
    model.detection_loss = replace(model.detection_loss, box_weight=3.0)
    assert reloaded(model, tmp_path).detection_loss == model.detection_loss
    model.detection_loss = constant_loss
    assert reloaded(model, tmp_path).evaluate(*BATCH, verbose=0)[0] == 7


def test_a_loss_that_cannot_be_saved_is_asked_for_again(tmp_path):
    model = tiny_model()
    model.detection_loss = lambda *arguments: constant_loss(*arguments)
    loaded = reloaded(reloaded(model, tmp_path), tmp_path)
    assert loaded.predict(BATCH[0])["num_detections"] == [0]
    loaded.compile("sgd")
    with pytest.raises(InputError, match="detection_loss again"):
        loaded.fit(*BATCH, verbose=0)


@pytest.mark.parametrize("classes", [["Square", "BAR"], ["Square", "BAR", "new"]])
def test_known_classes_keep_their_scores_whatever_the_layers_are_called(classes):
    source = Renamed(["bar", "square"], tiny_backbone(), width=32)
    assert not any("class_output" in name for name in source.named_weights())
    old, new = (m(BATCH[0])["logits"].numpy() for m in (source, with_classes(source, classes)))
    np.testing.assert_allclose(new[..., [1, 0]], old, atol=1e-5)


def test_a_norm_that_a_backbone_cannot_have_is_refused_but_an_old_file_opens():
    with pytest.raises(InputError, match="is for a ResNet"):
        kerasrdd.HISRDD(["a"], weights=None, backbone_norm="batch")
    config = kerasrdd.presets.describe("rdd_nano_hrsc2016")["model"]["config"]
    config["arguments"]["backbone_norm"], config["format_version"] = "batch", 2
    assert kerasrdd.RDD.from_config(config).arguments["backbone_norm"] == "frozen"


def test_a_model_is_saved_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    tiny_model().save("~/m.keras")
    assert (tmp_path / "m.keras").is_file()
