"""What a GPU would run differently, run on the CPU."""

import pickle

import keras
import numpy as np
import pytest
from helpers import shapes_scene, tiny_model

import kerasrdd
from kerasrdd import InputError
from kerasrdd.models import selecting
from kerasrdd.models.backend import precision
from kerasrdd.optimizers.loss_scaling import inner_optimizer

IMAGE, BOXES, _ = shapes_scene(0)
IMAGES = IMAGE[None, :64, :64]
TARGETS = {"boxes": np.float32([BOXES[:1]]), "labels": np.int32([[1]])}


def compiled(kind, policy="float32", **options):
    with precision(policy):
        model = tiny_model(kind)
        model.compile(**options)
    return model


@pytest.mark.parametrize(
    ("kind", "policy", "optimizer"),
    [
        ("HISRDD", "mixed_float16", "sgd"),
        ("HISFCOS", "mixed_bfloat16", "sgd"),
        ("RDD", "float32", "sgd"),
        ("FCOS", "float32", "auto"),
    ],
)
def test_a_step_under_xla_learns_and_bad_targets_are_refused(kind, policy, optimizer):
    optimizer = keras.optimizers.SGD(1e-3) if optimizer == "sgd" else optimizer
    model = compiled(kind, policy, optimizer=optimizer, jit_compile=True)
    assert model.jit_compile
    history = model.fit(IMAGES, TARGETS, epochs=8, verbose=0).history
    assert history["loss"][-1] < history["loss"][0]
    terms = sum(values[0] for name, values in history.items() if name != "loss")
    assert "box_loss" in history and terms == pytest.approx(history["loss"][0], rel=1e-3)
    with pytest.raises(InputError, match="labels must be from 0 to 1"):
        model.fit(IMAGES, TARGETS | {"labels": np.int32([[2]])}, verbose=0)
    with pytest.raises(InputError, match="fractions"):
        model.fit(IMAGES, TARGETS | {"boxes": TARGETS["boxes"] / 64}, verbose=0)


def test_the_optimiser_keeps_its_state_in_another_precision(tmp_path):
    model = compiled("HISRDD")
    model.optimizer.build(model.trainable_variables)
    for number, variable in enumerate(model.optimizer.variables, start=1):
        variable.assign(np.full(variable.shape, number))
    wanted = [variable.numpy() for variable in model.optimizer.variables]
    for policy in ("mixed_float16", "float32"):
        model.save(tmp_path / "model.keras")
        with precision(policy):
            model = kerasrdd.load(tmp_path / "model.keras")
        assert (inner_optimizer(model) is model.optimizer) == (policy == "float32")
        for variable, value in zip(inner_optimizer(model).variables, wanted, strict=True):
            np.testing.assert_array_equal(variable.numpy(), value)


def test_the_device_hands_back_only_the_anchors_that_count_and_all_of_them(monkeypatch):
    monkeypatch.setattr(selecting, "FIRST_ROWS", 4)
    model, images = tiny_model(), np.stack([IMAGE[:96, :96], IMAGE[:96, 32:]])
    outputs = model.raw_outputs(images)
    best = outputs["logits"].max(axis=-1)
    limit = float(np.sort(best[0])[-50])
    for row, chosen in enumerate(selecting.Selector(model)(limit, images)):
        wanted = np.flatnonzero(best[row] > limit + 1e-6)
        assert len(wanted) > 4 and set(wanted) <= set(chosen.numbers)
        assert len(chosen.numbers) <= np.count_nonzero(best[row] > limit - 1e-6)
        for name in ("logits", "offsets"):
            exact = outputs[name][row, chosen.numbers]
            np.testing.assert_allclose(getattr(chosen, name)[0], exact, atol=1e-5)


def test_full_precision_overrides_a_mixed_policy_and_such_a_predictor_pickles():
    exact = tiny_model()
    with precision("mixed_bfloat16"):
        mixed = tiny_model()
    mixed.set_weights(exact.get_weights())
    wanted = exact.detect(IMAGE, 0.0101, full_precision=True).scores
    np.testing.assert_allclose(mixed.detect(IMAGE, 0.0101, full_precision=True).scores, wanted)
    rough = mixed.detect(IMAGE, 0.0101).scores
    assert len(wanted) and not np.array_equal(rough, wanted)
    copied = pickle.loads(pickle.dumps(mixed.predictor()))
    np.testing.assert_allclose(copied.detect(IMAGE, threshold=0.0101).scores[0], rough[0], rtol=0.1)
