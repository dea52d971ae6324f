import subprocess
import sys

import numpy as np
import pytest
from helpers import on_keras

import kerasrdd
from kerasrdd import presets
from kerasrdd.training.recipe import read_recipe

# What reduced precision may cost in AP50. On these test sets, one object is up to 0.004.
PRECISION_GAP = 0.008


@pytest.mark.parametrize("name", presets.names())
def test_a_preset_matches_its_recipe_and_card(name):
    preset, recipe = presets.describe(name), read_recipe(name)
    record = preset["model"]["config"]["record"]
    assert (recipe.long_side, recipe.tile_size) == (record["long_side"], record["tile_size"])
    assert recipe.scale in (None, record["scale"])
    card = (presets.ZOO / name / "README.md").read_text("utf-8")
    assert all(f"{value:.3f}" in card for value in preset["metrics"].values())
    assert f"{record['threshold']:.2f}" in card


def test_the_presets_are_small():
    assert sum(file.stat().st_size for file in presets.ZOO.glob(f"*/{presets.WEIGHTS}")) < 38e6


@pytest.mark.parametrize("name", presets.names())
def test_a_preset_earns_its_scores_on_openvino_and_on_keras(name, real_data):
    preset = presets.describe(name)
    if not (real_data / preset["dataset"]).is_dir():
        pytest.skip(f"KERASRDD_DATA has no {preset['dataset']}")
    model = kerasrdd.load(name)
    dataset = kerasrdd.open_dataset(real_data / preset["dataset"], preset["split"])
    scores = kerasrdd.evaluate(model, dataset)
    assert {key: scores[key] for key in preset["metrics"]} == pytest.approx(
        preset["metrics"], abs=0.015
    )
    if name != "hisrdd_nano_hrsc2016":
        return
    exact = on_keras(model)
    assert kerasrdd.evaluate(exact, dataset)["ap50"] == pytest.approx(
        scores["ap50"], abs=PRECISION_GAP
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
