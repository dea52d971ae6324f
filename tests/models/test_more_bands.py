"""Models that take more bands than red, green and blue. The images are generated."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import paint, ready_to_learn, tiny_model
from rasters import write_raster

import kerasrdd
from kerasrdd import InputError
from kerasrdd.boxes import iou
from kerasrdd.export import onnx
from kerasrdd.imagery.opening import open_scene

FOUR = (1, 2, 3, 4)
IMAGES = np.random.default_rng(0).integers(0, 256, (1, 64, 96, 5), np.uint8)


def twins_scene(seed):
    """Two bars that differ only in a fourth band, whose values are twenty times the others'."""
    random = np.random.default_rng(seed)
    centres = random.permutation([[32, 48], [94, 48]]) + random.uniform(-6, 6, (2, 2))
    boxes = np.column_stack([centres, [[44, 20]] * 2, random.uniform(0, np.pi, 2)])
    infrared = paint(boxes[:1], 96, 128)[..., :1]
    pixels = np.dstack([paint(boxes, 96, 128), infrared]) + random.uniform(20, 40, (96, 128, 4))
    return (pixels * [3, 3, 3, 60]).astype(np.uint16), boxes, ["bar", "square"]


def twins(seeds, folder):
    images, boxes, names = zip(*map(twins_scene, seeds), strict=True)
    paths = [write_raster(folder / f"{n}.tif", x) for n, x in zip(seeds, images, strict=True)]
    return kerasrdd.make_dataset(paths, boxes, names)


def test_classes_that_differ_only_in_a_fourth_band_are_learned_and_exported(tmp_path):
    train, test = twins(range(32), tmp_path), twins(range(32, 40), tmp_path)
    model = ready_to_learn()
    model.backbone.get_layer("conv0").trainable = False  # as a preset's stem is
    model.adapt(train, scale=1.0, bands=FOUR)
    model.record = replace(model.record, tile_size=96)
    model.fit(train.pipeline(model, 8, augment=True).repeat(40), verbose=0)
    model.save(tmp_path / "twins.keras")
    model = kerasrdd.load(tmp_path / "twins.keras")
    assert model.evaluate(test.pipeline(model), verbose=0, return_dict=True)["ap50"] >= 0.9

    assert model.export(tmp_path / "twins.onnx", images=test)["boxes_compared"] >= 8
    pixels = open_scene(test[0].path, FOUR, model.record.stretch).read_bands()
    exported = onnx.load(tmp_path / "twins.onnx")(pixels[None])
    nearest = iou(test[0].boxes, exported["boxes"][0]).argmax(axis=1)
    assert exported["labels"][0, nearest].tolist() == [0, 1]

    assert kerasrdd.evaluate(model, test)["ap50"] >= 0.9
    found = model.detect(test[0].path)
    assert found.labels[iou(test[0].boxes, found.boxes).argmax(axis=1)].tolist() == [0, 1]


def test_a_preset_on_more_bands_starts_with_exactly_its_own_outputs(tmp_path):
    model = kerasrdd.load("hisrdd_nano_ssdd")
    before, trainable = model(IMAGES[..., :3]), len(model.trainable_weights)
    model.adapt(twins(range(2), tmp_path), bands="all")
    for name, output in model(IMAGES[..., :4]).items():
        np.testing.assert_array_equal(output, before[name])
    assert len(model.trainable_weights) > trainable
    with pytest.raises(InputError, match=r"\(B, H, W, 4\)"):
        model.predict(IMAGES[..., :3])


def test_changing_the_number_of_bands_keeps_what_was_learned():
    model = tiny_model()
    grey = model(IMAGES[..., [0, 0, 0]])["offsets"]
    model.record = model.record.with_bands((1, 2))
    np.testing.assert_array_equal(model(IMAGES[..., :2])["offsets"], grey)

    model.record = model.record.with_bands(FOUR)
    for join in model.band_branch.joins:
        join.kernel.assign(np.full(join.kernel.shape, 0.1))
    four, count = model(IMAGES[..., :4])["offsets"], len(model.weights)
    model.record = model.record.with_bands((*FOUR, 5))
    np.testing.assert_allclose(model(IMAGES)["offsets"], four, atol=1e-5)
    assert len(model.weights) == count

    model.record = model.record.with_bands(None)
    np.testing.assert_array_equal(model(IMAGES[..., [0, 0, 0]])["offsets"], grey)
    assert len(model.weights) < count
