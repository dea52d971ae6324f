"""Every architecture learns a small generated set, saves, and reloads in a new process."""

import json
import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest
from helpers import paint, tiny_backbone, write_dataset

import kerasrdd

MODELS = {
    "HISRDD": {},
    "RDD": {"levels": 3, "aspects": (1, 3)},
    "HISFCOS": {"levels": 3},
    "FCOS": {"levels": 3, "head": "plain2"},
}
RELOAD = (
    "import sys, json, keras, kerasrdd; model = keras.saving.load_model(sys.argv[1]);"
    "print(json.dumps([model.detect(sys.argv[2]).to_dict(), int(model.optimizer.iterations)]))"
)


def scene(seed, upright):
    random = np.random.default_rng(seed)
    centres = np.array([[32, 48], [94, 48]]) + random.uniform(-6, 6, (2, 2))
    sides = np.array([[28, 28], [46, 16]]) * random.uniform(0.9, 1.1)
    boxes = np.column_stack([centres, sides, random.uniform(0, 0 if upright else np.pi, 2)])
    return paint(boxes, 96, 128), boxes, ["square", "bar"]


@pytest.mark.parametrize("name", MODELS)
def test_it_learns_saves_and_reloads(name, tmp_path):
    keras.utils.set_random_seed(0)
    model = getattr(kerasrdd, name)(["bar", "square"], tiny_backbone(), width=32, **MODELS[name])
    model.record = replace(model.record, tile_size=96)
    scenes = {f"{seed:02}": scene(seed, model.anchors.upright) for seed in range(60)}
    dataset = kerasrdd.open_dataset(write_dataset(tmp_path / "data", scenes))
    train, val = dataset[:48], dataset[48:]
    rotation = 0 if model.anchors.upright else 180
    augment = kerasrdd.Augmentation(rotation, zoom=1.1, colour=0, mosaic=False)
    model.compile()
    model.fit(train.pipeline(model, 8, augment).repeat(60), verbose=0)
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
