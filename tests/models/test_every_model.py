"""Every architecture learns a small generated set, saves, and reloads in a new process."""

import json
import subprocess
import sys

import keras
import numpy as np
import pytest
from helpers import SMALL_MODELS, shapes_model, shapes_scene, write_dataset

import kerasrdd

RELOAD = (
    "import sys, json, keras, kerasrdd; model = keras.saving.load_model(sys.argv[1]);"
    "print(json.dumps([model.detect(sys.argv[2]).to_dict(), int(model.optimizer.iterations)]))"
)


@pytest.mark.parametrize("name", SMALL_MODELS)
def test_it_learns_saves_and_reloads(name, tmp_path):
    model = shapes_model(name)
    scenes = {f"{seed:02}": shapes_scene(seed, model.anchors.upright) for seed in range(48, 60)}
    val = kerasrdd.open_dataset(write_dataset(tmp_path / "data", scenes))
    assert kerasrdd.evaluate(model, val)["ap50"] > 0.9

    model.save(tmp_path / "model.keras")
    command = [sys.executable, "-c", RELOAD, tmp_path / "model.keras", val[0].path]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    assert json.loads(output) == [model.detect(val[0].path).to_dict(), 360]
    assert model.predict(np.zeros((1, 45, 77, 3)))["num_detections"] == [0]
    renamed = kerasrdd.load(tmp_path / "model.keras", classes=["new", "square"])
    assert "square" in renamed.detect(val[0].path).names


def test_any_keras_model_of_pyramid_maps_is_a_backbone(tmp_path):
    images = keras.Input((None, None, 3))
    x, maps = images, {}
    for level in range(1, 7):
        x = maps[f"P{level}"] = keras.layers.Conv2D(4, 3, 2, "same")(x)
    model = kerasrdd.HISFCOS(["a"], keras.Model(images, maps), width=32)
    model.save(tmp_path / "model.keras")
    batch = np.ones((1, 100, 130, 3))
    assert model(batch)["logits"].shape == (1, 512 + 128 + 32 + 8 + 2, 1)
    np.testing.assert_array_equal(
        kerasrdd.load(tmp_path / "model.keras")(batch)["logits"], model(batch)["logits"]
    )
    with pytest.raises(kerasrdd.InputError, match="strides 8, 16 and 32; found 2"):
        kerasrdd.HISRDD(["a"], keras.Model(images, maps["P1"]))
