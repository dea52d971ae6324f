"""An export searches at one scale, and says so."""

import json
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import run

from kerasrdd import Record
from kerasrdd.boxes.codings import HISRDDAnchors
from kerasrdd.export import exporting, saved_model

IMAGE = np.ones((64, 64, 3), np.uint8)


def stand_in(**settings):
    """Its network finds a box of 32 px in the first cell of any image."""
    import tensorflow as tf

    def forward(images):
        batch = tf.shape(images)[0]
        return {"logits": tf.ones((batch, 1, 1)), "offsets": tf.zeros((batch, 1, 5))}

    record = replace(Record.of(["a"]), **settings)
    anchors = HISRDDAnchors((8,), ((4, 4),))
    model = SimpleNamespace(record=record, anchors=anchors, weights=[], forward=forward)
    model.export = lambda *arguments, **options: exporting.export(model, *arguments, **options)
    return model


@pytest.mark.parametrize(("options", "scale"), [([], 2), (["--scale", "0.5"], 0.5)])
def test_the_command_names_its_one_scale(options, scale, tmp_path, monkeypatch):
    monkeypatch.setattr("kerasrdd.models.load", lambda name: stand_in(scale=2.0, halvings=2))
    cv2.imwrite(str(tmp_path / "a.png"), IMAGE)
    options = [*options, "--images", tmp_path / "a.png"]
    printed = run("export", "hisrdd_nano_ssdd", tmp_path / "saved", *options).stdout
    assert f"It searches at scale {scale} alone" in printed
    record = json.loads((tmp_path / "saved/kerasrdd.json").read_text())
    assert (record["scale"], record["halvings"]) == (scale, 0)
    boxes = saved_model.load(tmp_path / "saved")(IMAGE[None])["boxes"]
    assert boxes[0, 0, 2] == pytest.approx(32 / scale)


def test_a_model_of_one_scale_omits_none(tmp_path):
    report = stand_in().export(tmp_path / "saved", images=IMAGE)
    assert (report["scale"], report["omits_scales"]) == (1, False)
