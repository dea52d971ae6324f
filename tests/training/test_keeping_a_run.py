"""A run outlives a blow-up and an interruption, and resumes only on its own data."""

import signal
from pathlib import Path

import numpy as np
import pytest
from helpers import run, shapes_dataset, shapes_scene, write_dataset

import kerasrdd
from kerasrdd import InputError
from kerasrdd.optimizers.schedules import rate_share
from kerasrdd.training import pacer as pacer
from kerasrdd.training.recipe import Recipe
from kerasrdd.training.run_folder import RunFolder
from kerasrdd.training.splits import choose_splits

SETTINGS = {
    "model": Path(__file__).parents[1] / "saved/format1.keras",
    "val_split": "none",
    "tile_size": 64,
    "batch_size": 2,
}


def at_step(monkeypatch, step, action):
    begin = pacer.Pacer.on_train_batch_begin

    def act_then_begin(self, batch, logs=None):
        if self.state.steps == step:
            action(self.model)
        begin(self, batch, logs)

    monkeypatch.setattr(pacer.Pacer, "on_train_batch_begin", act_then_begin)


def test_a_longer_run_has_a_lower_rate():
    assert [rate_share(0.03, steps) for steps in (100, 2000, 16_000)] == pytest.approx([1, 1, 0.5])


def test_a_run_that_blows_up_goes_back_by_itself(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(pacer, "SECONDS_PER_READING", 0)
    at_step(
        monkeypatch,
        5,
        lambda model: model.head.expand.bias.assign_add(np.nan * model.head.expand.bias),
    )
    model = kerasrdd.train(shapes_dataset(range(4)), tmp_path, steps=12, **SETTINGS)
    assert all(np.isfinite(weight).all() for weight in model.get_weights())
    assert RunFolder(tmp_path).read_state().rate_share < 1
    assert "gone back to its last good weights" in capsys.readouterr().err


def test_ctrl_c_saves_and_only_the_same_data_resumes(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        at_step(patch, 3, lambda model: signal.raise_signal(signal.SIGINT))
        kerasrdd.train(shapes_dataset(range(4)), tmp_path, steps=8, **SETTINGS)
    assert RunFolder(tmp_path).read_state().steps == 4

    other_pixels, moved_boxes = shapes_dataset(range(4)), shapes_dataset(range(4))
    other_pixels[2].array[0, 0] = 9
    moved_boxes[2].corners += 1
    for changed in (other_pixels, moved_boxes):
        with pytest.raises(InputError, match="other images or labels"):
            kerasrdd.train(changed, tmp_path, resume=True)
    for _ in range(2):
        model = kerasrdd.train(shapes_dataset(range(4)), tmp_path, resume=True)
        assert int(model.optimizer.iterations) == 8
        (tmp_path / "model.keras").unlink()  # a finished run puts it back


def test_several_folders_train_as_one_under_the_classes_asked_for(tmp_path):
    for folder, names in (("a", ["Square", "bar"]), ("b", ["box", "rod"])):
        scenes = {f"{folder}{n}": (*shapes_scene(n + ord(folder) * 9)[:2], names) for n in range(4)}
        write_dataset(tmp_path / folder, scenes)
    options = ("--model", SETTINGS["model"], "--steps", 2, "--classes", "square,bar,box=square")
    result = run("train", tmp_path / "a", tmp_path / "b", "--output", tmp_path / "run", *options)
    assert result.exit_code == 0 and result.stderr.count("validating on 1") == 2
    assert kerasrdd.load(tmp_path / "run/model.keras").classes == ["bar", "square"]


def test_a_recipe_lists_weighted_sources(ships):
    sources = [
        {"data": ".", "classes": {"ship": "boat"}, "absent": ["car"], "weight": 3},
        {"data": "JPEGImages", "background": True, "weight": 1},
    ]
    sources[0]["val_split"] = "none"
    train, val, _ = choose_splits([ships], Recipe().with_settings({"sources": sources}))
    assert train.classes == ["boat", "car"] and val is None and len(train) == 16 + 23
    assert [train[index].origin.weight for index in (0, -1)] == [3, 1]
