"""A run's use of its time, on a clock that the tests move."""

import inspect
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import shapes_dataset

import kerasrdd
from kerasrdd.training import timetable
from kerasrdd.training.pacer import sampling_noise
from kerasrdd.training.recipe import Recipe
from kerasrdd.training.run_folder import RunState
from kerasrdd.training.timetable import Pace, Timetable


@pytest.mark.parametrize("all_images_seconds", [1, 20, 300])
def test_ten_minutes_draw_a_curve_and_are_used(all_images_seconds, monkeypatch):
    now, compiling_seconds, validating = 15.0, 4, 0.0
    monkeypatch.setattr(timetable, "time", SimpleNamespace(monotonic=lambda: now))
    state = RunState()
    table = Timetable(Pace(100, deadline=600), state)
    while state.progress < 1:
        table.count_step(state.steps)
        now += 0.3
        if state.progress >= 1 or table.is_validation_due():
            on_images = min(all_images_seconds, table.seconds_for_images())
            now += compiling_seconds + on_images
            validating += compiling_seconds + on_images
            state.log.append({})
            left_out = all_images_seconds if on_images < all_images_seconds else 0
            table.note_validation(compiling_seconds + on_images, left_out)
    closing = table.closing_seconds()
    if left_out:
        now += min(compiling_seconds + left_out, closing.scoring)
    assert closing.calibrating >= timetable.LEAST_CALIBRATING_SECONDS
    now += closing.calibrating
    assert len(state.log) >= 8 and validating < 0.12 * 600
    assert 585 < now <= 600 - timetable.EXIT_SECONDS + 1e-9


def test_callbacks_validations_fall_on_the_ends_of_epochs():
    paces = [Pace(10, 50), Pace(10, 600), Pace(10, 8), Pace(10, deadline=60)]
    assert [pace.steps_in_whole_epochs() for pace in paces] == [10, 30, None, None]


def test_the_first_validation_images_hold_every_class():
    dataset = shapes_dataset(range(30))
    dataset.samples[:-1] = [sample.only(sample.labels == 0) for sample in dataset.samples[:-1]]
    ordered = dataset.in_fair_order()
    assert ordered[:2].used_classes() == {"bar", "square"}
    assert sorted(s.name for s in ordered) == sorted(s.name for s in dataset)


def test_train_names_every_setting_of_a_recipe():
    options = inspect.signature(kerasrdd.train).parameters
    assert {setting.name for setting in fields(Recipe)} <= set(options)


def test_rare_classes_let_a_later_model_trail_by_more():
    plenty, with_rare = np.array([2000, 0, 900]), np.array([2000, 2, 900])
    assert sampling_noise(plenty) == 0.02 and 0.1 < sampling_noise(with_rare) < 0.2
