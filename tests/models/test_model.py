import json
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import on_keras, ready_to_learn, shapes_scene, tiny_backbone, tiny_model, write_dataset

import kerasrdd
from kerasrdd import HISRDD, Augmentation, InputError
from kerasrdd.boxes import iou

SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    scenes = {f"{seed:02}": shapes_scene(seed) for seed in range(91)}
    dataset = kerasrdd.open_dataset(write_dataset(tmp_path_factory.mktemp("shapes"), scenes))
    return dataset[:80], dataset[80:]


@pytest.fixture(scope="module")
def trained(shapes, tmp_path_factory):
    train, val = shapes
    model, best = ready_to_learn(), tmp_path_factory.mktemp("trained") / "best.keras"
    assert not len(model.detect(val[0].path, threshold=0.3))  # compiles the untrained weights
    history = model.fit(
        train.pipeline(model, 8, Augmentation(zoom=1.1, colour=0, mosaic=False)).repeat(20),
        validation_data=val.pipeline(model, 4),
        epochs=4,
        callbacks=[
            keras.callbacks.ModelCheckpoint(best, "val_ap75", save_best_only=True, mode="max")
        ],
        verbose=0,
    )
    return model, history.history, best


def test_it_learns_and_fit_scores_as_evaluate_does(trained, shapes):
    model, history, best = trained
    offline = kerasrdd.evaluate(model, shapes[1])
    assert offline["ap50"] > 0.95 and offline["ap75"] > 0.7
    assert history["val_ap50"][-1] == pytest.approx(offline["ap50"], abs=0.005)
    assert history["val_loss"][-1] < history["val_loss"][0]
    assert best.exists()


def test_batch_size_changes_no_score(trained, shapes):
    model, val = trained[0], shapes[1]
    one, five = (
        model.evaluate(val.pipeline(model, n), return_dict=True, verbose=0) for n in (1, 5)
    )
    assert (one["ap50"], one["ap75"]) == pytest.approx((five["ap50"], five["ap75"]))


def test_squares_get_their_angle(trained, shapes):
    errors = []
    for sample in shapes[1]:
        found = trained[0].detect(sample.path)
        angle = found[found.labels == 1].boxes[0, 4] - sample.boxes[0, 4]
        errors.append(abs((np.degrees(angle) + 45) % 90 - 45))
    assert np.median(errors) < 5


def test_detect_predict_and_keras_agree(trained, shapes):
    model, sample = trained[0], shapes[1][0]
    image = sample.read()[:90, :125]
    found = model.detect(image)
    (exact,) = on_keras(model).search([image])
    assert len(found) == len(exact) == 2
    assert iou(found.boxes, exact.boxes).max(axis=1).min() > 0.85
    predicted = model.predict(np.stack([image, 0 * image]))
    assert predicted["num_detections"].tolist() == [2, 0]
    assert predicted["labels"].tolist() == [exact.labels.tolist(), [-1, -1]]
    np.testing.assert_allclose(predicted["boxes"][0], exact.boxes, atol=1e-2)
    np.testing.assert_allclose(predicted["confidence"][0], exact.scores, atol=1e-4)


def test_a_file_an_array_and_a_list_give_the_same_boxes(trained, shapes):
    model, sample = trained[0], shapes[1][0]
    for found in model.detect([str(sample.path), sample.read()]):
        np.testing.assert_array_equal(found.boxes, model.detect(sample.path).boxes)
    assert model.detect([]) == []
    assert not len(model.detect(np.zeros((1, 1, 3), "uint8"), scale=0.3))


def test_boxes_come_back_in_the_sources_pixels(trained, shapes):
    sample = shapes[1][0]
    found = trained[0].detect(sample.read().repeat(3, axis=0).repeat(3, axis=1), scale=1 / 3)
    assert iou(sample.boxes * [3, 3, 3, 3, 1], found.boxes).max(axis=1).min() > 0.6


def test_several_scales_are_merged(trained, shapes):
    model, image = trained[0], shapes[1][0].read()
    once, merged = model.detect(image), model.detect(image, scale=[0.9, 1.0, 1.1])
    assert len(merged) == 2 and (merged.scores >= once.scores).all()
    large = image.repeat(4, axis=0).repeat(4, axis=1)
    found = model.detect(large, scale=[0.25, 1.0])
    assert iou(once.boxes * [4, 4, 4, 4, 1], found.boxes).max(axis=1).min() > 0.99


def test_a_long_side_scales_each_image_by_its_own_factor(trained, shapes):
    model, image = kerasrdd.load(trained[2]), shapes[1][0].read()
    model.record = replace(model.record, long_side=128)
    small, large = model.detect([image, image.repeat(2, axis=0).repeat(2, axis=1)])
    np.testing.assert_allclose(large.boxes, small.boxes * [2, 2, 2, 2, 1])


def test_each_of_1600_objects_in_a_scene_of_several_windows_is_found_once(trained, shapes):
    model, sample = trained[0], shapes[1][0]
    scene = np.tile(sample.read(), (25, 32, 1))
    shifts = [[128 * col, 96 * row, 0, 0, 0] for row in range(25) for col in range(32)]
    truth = (np.array(shifts)[:, None] + sample.boxes).reshape(-1, 5)
    for boxes in (model.detect(scene).boxes, model.predict(scene[None])["boxes"][0]):
        assert (iou(truth, boxes) > 0.5).sum(axis=1).tolist() == [1] * 1600


def test_detect_follows_any_change_of_weights(trained, shapes):
    model, path = kerasrdd.load(trained[2]), shapes[1][0].path
    assert len(model.detect(path))
    model.head.class_output.bias.assign_sub(np.full(6, 20.0))
    assert not len(model.detect(path))


def test_new_classes_keep_the_outputs_of_known_names(trained, shapes):
    source, image = kerasrdd.load(trained[2]), shapes[1][0].read()[None]
    model = kerasrdd.load(trained[2], classes=["square", "boat", "bar"])
    new, old = model(image), source(image)
    np.testing.assert_allclose(new["logits"].numpy()[..., [2, 0]], old["logits"], atol=1e-4)
    np.testing.assert_array_equal(new["offsets"], old["offsets"])
    assert model.initialised_from.endswith("random outputs for boat")


def test_users_own_data_optimiser_and_frozen_layers(tmp_path):
    model, (image, *_) = tiny_model(), shapes_scene(0)
    targets = {"boxes": [[[10, 20, 50, 60.0]], [[-1, -1, -1, -1.0]]], "classes": [[1], [-1]]}
    data = tf.data.Dataset.from_tensors(
        (np.stack([image[:70, :90]] * 2).astype("float32"), targets)
    )
    model.backbone.trainable = False
    model.compile(keras.optimizers.Adam(1e-3))
    with pytest.raises(InputError, match="four-column boxes need their format named"):
        model.evaluate(data, verbose=0)
    model.compile(keras.optimizers.Adam(1e-3), bounding_box_format="xyxy")
    losses = model.fit(data.repeat(10), epochs=2, verbose=0).history["loss"]
    assert losses[1] < losses[0]
    model.save(tmp_path / "own.keras")
    loaded = kerasrdd.load(tmp_path / "own.keras")
    assert loaded.bounding_box_format == "xyxy" and not loaded.backbone.trainable_weights
    np.testing.assert_array_equal(loaded.optimizer.variables[-1], model.optimizer.variables[-1])


def test_the_default_rate_falls_with_the_root_of_a_small_batch(shapes, monkeypatch):
    model = tiny_model()
    model.compile()

    def peak_rate(model, *args, callbacks, **kwargs):
        callbacks = keras.callbacks.CallbackList(callbacks, model=model, steps=1000, epochs=1)
        callbacks.on_train_begin()
        callbacks.on_epoch_begin(0)
        callbacks.on_train_batch_begin(30)
        return float(model.optimizer.scheduled.numpy())

    monkeypatch.setattr(keras.Model, "fit", peak_rate)
    rates = [model.fit(shapes[0].pipeline(model, size, augment=True)) for size in (2, 8, 32)]
    rates.append(model.fit(np.zeros((4, 32, 32, 3)), batch_size=2))
    assert rates == pytest.approx([0.5, 1, 1, 0.5], abs=0.01)


def test_labels_past_the_last_class_are_refused():
    model, (image, boxes, _) = tiny_model(), shapes_scene(0)
    with pytest.raises(InputError, match="labels must be from 0 to 1"):
        model.evaluate(image[None], {"boxes": boxes[None], "labels": np.array([[1, 2]])}, verbose=0)


def test_mixed_precision_stays_finite(shapes):
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    try:
        model = tiny_model()
    finally:
        keras.mixed_precision.set_global_policy("float32")
    model.compile()
    losses = model.fit(shapes[0].pipeline(model, 4, True), epochs=2, verbose=0).history["loss"]
    assert losses[1] < losses[0]
    assert len(model.detect(shapes[1][0].path, threshold=0.01))


def test_a_model_saved_in_format_1_still_opens():
    model = kerasrdd.load(SAVED / "format1.keras")
    expected = json.loads((SAVED / "format1.json").read_text())
    outputs = model(shapes_scene(0)[0][None, 32:64, 16:48])
    np.testing.assert_allclose(outputs["offsets"][0], expected["offsets"], atol=1e-4)
    assert model.classes == ["bar", "square"] and int(model.optimizer.iterations) == 2


def test_a_model_saved_in_format_2_still_opens():
    model, older = (kerasrdd.load(SAVED / f"format{version}.keras") for version in (2, 1))
    assert model.record == replace(
        older.record, metres_per_pixel=0.5, bands=(3, 2, 1), stretch=(1, 9)
    )
    image = shapes_scene(0)[0][None]
    np.testing.assert_array_equal(model(image)["offsets"], older(image)["offsets"])


def test_a_model_saved_in_format_3_still_opens():
    model = kerasrdd.load(SAVED / "format3.keras")
    record = model.record
    assert (record.bands, record.stretch[3], record.channels) == ((3, 2, 1, 5), (100, 900), 4)
    assert (record.halvings, record.finds_scale, model.terms) == (1, True, "Generated images")
    assert model.detection_loss.box_weight == 3
    assert model.anchors.shapes[0] == (5, 5)
    image = shapes_scene(0)[0][None, 32:64, 16:48, [0, 1, 2, 0]]
    expected = json.loads((SAVED / "format3.json").read_text())
    np.testing.assert_allclose(model(image)["offsets"][0], expected["offsets"], atol=1e-4)


def test_a_format_3_model_without_its_later_entries_opens():
    config = tiny_model().get_config()
    for name in ("terms", "loss", "anchors", "anchor_arguments"):
        del config[name]
    del config["record"]["channels"]
    assert HISRDD.from_config(config).record == tiny_model().record


@pytest.mark.parametrize(
    ("kind", "backbone"),
    [
        ("HISRDD", "mobilenet_v3_large"),
        ("HISRDD", "mobilenet_v4_small"),
        ("RDD", "resnet18"),
        ("HISFCOS", "resnet18"),
        ("FCOS", "resnet18"),
    ],
)
def test_weights_keep_their_places_in_format_1(kind, backbone, tmp_path):
    """Fails when a renamed or reordered attribute would break users' saved models."""
    getattr(kerasrdd, kind)(["a"], backbone, None, width=32).save_weights(tmp_path / "a.weights.h5")
    places = []
    with h5py.File(tmp_path / "a.weights.h5") as file:
        file.visititems(
            lambda name, x: places.extend([(name, x.shape)] if hasattr(x, "shape") else [])
        )
    expected = json.loads((SAVED / "format1.json").read_text())["layouts"]
    assert zlib.crc32(repr(sorted(places)).encode()) == expected.get(
        f"{kind} {backbone}", expected[kind]
    )


def test_what_is_not_a_trained_detector_is_refused(tmp_path):
    with pytest.raises(InputError, match="untrained architecture"):
        kerasrdd.load("hisrdd_nano")
    (tmp_path / "text.keras").write_text("hello")
    with pytest.raises(InputError, match=r"text.keras: not a model"):
        kerasrdd.load(tmp_path / "text.keras")
    tiny_backbone().save(tmp_path / "other.keras")
    with pytest.raises(InputError, match="not a kerasrdd detector"):
        kerasrdd.load(tmp_path / "other.keras")
    with (
        zipfile.ZipFile(SAVED / "format1.keras") as old,
        zipfile.ZipFile(tmp_path / "new.keras", "w") as new,
    ):
        new.writestr(
            "config.json", old.read("config.json").replace(b'version": 1', b'version": 99')
        )
    with pytest.raises(InputError, match="upgrade kerasrdd"):
        kerasrdd.load(tmp_path / "new.keras")


def test_loading_runs_no_code_from_the_file(tmp_path):
    backbone = tiny_backbone()
    maps = [keras.layers.Lambda(lambda x: x)(output) for output in backbone.outputs]
    HISRDD(["a"], keras.Model(backbone.input, maps), width=16).save(tmp_path / "lambda.keras")
    with pytest.raises(InputError, match=r"(?i)lambda.keras.*(lambda|deserializ)"):
        kerasrdd.load(tmp_path / "lambda.keras")
