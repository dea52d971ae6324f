"""8 bits on a preset, whose weights are real, and the arithmetic behind them."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import run

import kerasrdd
from kerasrdd.boxes import iou
from kerasrdd.data.augment import ALTERATIONS
from kerasrdd.data.generated import radar_scene
from kerasrdd.inference.int8.calibration import Levels
from kerasrdd.inference.int8.rounding import STEPS, grid_for, pixel_grid, round_kernel
from kerasrdd.inference.networks import Demand
from kerasrdd.inference.runtime import has_int8

PRESET = "hisrdd_nano_ssdd"
IMAGE = radar_scene(seed=1)[0]
needs_int8 = pytest.mark.skipif(not has_int8(), reason="this CPU doesn't run 8 bits")


def share_in_int8(predictor, full_precision=False):
    layers = predictor.networks(Demand(full_precision)).func.compiled.get_runtime_model().get_ops()
    infos = [layer.get_rt_info() for layer in layers]
    convolutions = [info for info in infos if info["layerType"].astype(str) == "Convolution"]
    return np.mean([info["runtimePrecision"].astype(str) in ("u8", "i8") for info in convolutions])


@pytest.fixture(scope="module")
def model():
    return kerasrdd.load(PRESET)


@pytest.fixture(scope="module")
def radar():
    images, boxes = zip(*(radar_scene(4, 320, seed) for seed in range(16)), strict=True)
    return kerasrdd.make_dataset(images, boxes, [["ship"] * len(ships) for ships in boxes])


@pytest.mark.parametrize("seed", range(6))
def test_a_grid_holds_its_levels_and_a_kernel_cannot_overflow_or_shift_the_mean(seed):
    random, depthwise = np.random.default_rng(seed), bool(seed % 2)
    highest = 10 ** random.uniform(-2, 1, 12)
    lowest = -highest * random.uniform(0, seed // 2, 12)
    levels = Levels(lowest, highest, (lowest + highest) / 2)
    grid = grid_for(levels, depthwise)
    assert (-grid.zero * grid.steps <= lowest).all()
    assert ((STEPS - grid.zero) * grid.steps >= highest).all()

    kernel = random.normal(size=(12, 1, 1, 3, 3) if depthwise else (5, 12, 3, 3))
    numbers, scales, shifts = round_kernel(kernel, grid, levels.mean)
    assert depthwise or 2 * STEPS * np.abs(numbers.astype(int)).max() < 2**15
    mean_numbers = levels.mean / grid.steps
    if depthwise:
        wanted = kernel.sum(axis=(1, 2, 3, 4)) * levels.mean
        sums = numbers.sum(axis=(1, 2, 3)) * mean_numbers
    else:
        wanted = kernel.sum(axis=(2, 3)) @ levels.mean
        sums = numbers.sum(axis=(2, 3)) @ mean_numbers
    np.testing.assert_allclose(sums * scales + shifts, wanted, atol=1e-9)


def test_normalised_pixels_lie_exactly_on_their_grid():
    values = (np.arange(256)[:, None] - [124, 116, 104]) / [58.4, 57.1, 57.4]
    grid = pixel_grid(Levels(values[0], values[-1], values[100]))
    numbers = (values - grid.offsets) / grid.steps + grid.zero
    np.testing.assert_allclose(numbers, np.repeat(np.arange(256)[:, None], 3, 1), atol=1e-9)


@needs_int8
def test_a_preset_runs_in_8_bits_unless_asked_not_to_and_finds_the_same(model):
    assert share_in_int8(model.predictor()) > 0.85
    assert share_in_int8(model.predictor(), full_precision=True) == 0
    for image in (IMAGE, ALTERATIONS["dark"](IMAGE), ALTERATIONS["hazy"](IMAGE)):
        exact = model.detect(image, threshold=0.5, full_precision=True)
        fast = model.detect(image, threshold=0.4)
        overlaps = iou(exact.boxes, fast.boxes)
        assert len(exact) >= 3 and np.median(overlaps.max(axis=1)) > 0.9
        changes = np.abs(fast.scores[overlaps.argmax(axis=1)] - exact.scores)
        assert changes.mean() > 0 and changes.mean() < 0.03


@needs_int8
def test_the_command_line_and_its_cache_give_both_precisions(model, tmp_path):
    picture = tmp_path / "scene.png"
    kerasrdd.Detections(np.zeros((0, 5)), [], [], ["a"], image=IMAGE).save(picture)
    for flags in ([], ["--full-precision"], []):
        run("detect", picture, "--model", PRESET, "--output", tmp_path / "out.json", *flags)
        (found,) = kerasrdd.read_detections(tmp_path / "out.json")
        wanted = model.detect(picture, full_precision=bool(flags))
        np.testing.assert_allclose(found.scores, wanted.scores, atol=1e-5)


@needs_int8
def test_a_changed_weight_ends_8_bits_until_it_is_calibrated_again_and_that_is_saved(
    radar, tmp_path
):
    model = kerasrdd.load(PRESET)
    bias = model.head.class_output.bias
    bias.assign(bias + 0.01)
    assert model.calibration is None and share_in_int8(model.predictor()) == 0
    report = model.calibrate(radar[:8], radar[8:])
    assert report["int8"] and report["objects"] == sum(len(s.labels) for s in radar[8:])
    assert share_in_int8(model.predictor()) > 0.85
    for name in ("model.keras", "folder/"):
        model.save(f"{tmp_path}/{name}")
        assert kerasrdd.load(tmp_path / name).calibration.to_json() == model.calibration.to_json()


@needs_int8
def test_weights_that_8_bits_would_harm_are_left_in_float(radar):
    model = kerasrdd.load(PRESET)
    unit, following = model.head.expand, model.head.depthwise
    # The same function, through values whose small differences 8 bits can't hold.
    bias = unit.bias.numpy()
    unit.bias.assign(bias + 300)
    following.bias.assign(following.bias - 300 * following.kernel.numpy().sum(axis=(0, 1, 3)))
    report = model.calibrate(radar[:8], radar[8:], seconds=0)
    assert not report["int8"] and model.calibration is None


@needs_int8
def test_levels_of_another_graph_are_not_used(model):
    levels = dict(list(model.calibration.levels.items())[1:])
    other = replace(model.calibration, levels=levels)
    networks = model.predictor(fixed=True).networks
    damaged = type(networks)(networks.graph, other.to_json())
    assert share_in_int8(replace(model.predictor(), networks=damaged)) == 0


def test_a_pickled_predictor_needs_no_tensorflow_and_its_results_come_back(model, tmp_path):
    (tmp_path / "job").write_bytes(pickle.dumps((model.predictor().detect, IMAGE)))
    script = (
        "import pickle, sys; detect, image = pickle.load(open('job', 'rb'));"
        "pickle.dump(detect(image), open('found', 'wb'));"
        "assert not {'keras', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    found, wanted = pickle.loads((tmp_path / "found").read_bytes()), model.detect(IMAGE)
    assert len(found) > 3 and found.to_dict() == wanted.to_dict()
    np.testing.assert_array_equal(found.draw(), wanted.draw())
