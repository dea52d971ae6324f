import subprocess
import sys

import numpy as np
import pytest

import kerasrdd
from kerasrdd import presets
from kerasrdd.inference.predictor import Predictor
from kerasrdd.models.engine import keras_network
from kerasrdd.training.recipe import read_recipe

# What reduced precision may cost in AP50. On SSDD, whose card states the gap, one ship is 0.002.
PRECISION_GAP = {"hisrdd_nano_hrsc2016": 0.003, "hisrdd_nano_ssdd": 0.006}


@pytest.mark.parametrize("name", presets.names())
def test_a_preset_matches_its_recipe_and_card(name):
    preset, recipe = presets.describe(name), read_recipe(name)
    record = preset["model"]["config"]["record"]
    assert (recipe.scale, recipe.tile_size) == (record["scale"], record["tile_size"])
    card = (presets.ZOO / name / "README.md").read_text("utf-8")
    assert all(f"{value:.3f}" in card for value in preset["metrics"].values())


@pytest.mark.parametrize("name", presets.names())
def test_a_preset_earns_its_scores_on_openvino_and_on_keras(name, real_data):
    preset, model = presets.describe(name), kerasrdd.load(name)
    dataset = kerasrdd.open_dataset(real_data / preset["dataset"], preset["split"])
    scores = kerasrdd.evaluate(model, dataset)
    assert {key: scores[key] for key in preset["metrics"]} == pytest.approx(
        preset["metrics"], abs=0.015
    )
    exact = Predictor(lambda: keras_network(model), model.record, model.anchors)
    assert kerasrdd.evaluate(exact, dataset)["ap50"] == pytest.approx(
        scores["ap50"], abs=PRECISION_GAP[name]
    )


def test_a_preset_saves_and_loads_whole(tmp_path):
    model = kerasrdd.load("hisrdd_nano_ssdd")
    model.save(tmp_path / "model.keras")
    loaded = kerasrdd.load(tmp_path / "model.keras")
    assert (loaded.record, loaded.initialised_from) == (model.record, "the preset hisrdd_nano_ssdd")
    assert len(loaded.trainable_weights) == len(model.trainable_weights) < len(model.weights)
    for name, weight in model.named_weights().items():
        np.testing.assert_array_equal(loaded.named_weights()[name], weight)


def test_geometry_data_and_the_runtime_load_without_keras_or_telemetry():
    script = (
        "import os, sys; os.environ.pop('OPENVINO_TELEMETRY_OPTOUT');"
        "import kerasrdd.inference.cache; from kerasrdd import boxes, evaluate, open_dataset;"
        "assert not {'keras', 'tensorflow'} & set(sys.modules);"
        "assert os.environ['OPENVINO_TELEMETRY_OPTOUT'] == '1'"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
