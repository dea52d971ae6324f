"""Ids through generated motion."""

import cv2
import numpy as np
import pytest

from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.inference.tracking import MOST_MISSED, Camera, Tracker


def frame_of(boxes):
    boxes = np.reshape(boxes, (-1, 5)).astype(float)
    return ScoredBoxes(boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes), int))


def ids_by_object(boxes, steps, seed, missing=0.0, measured=False):
    """Returns the ids that each object had, as all move by `steps`, shaken and shuffled."""
    random, tracker, ids = np.random.default_rng(seed), Tracker(), [set() for _ in boxes]
    for step, offset in zip(steps, np.cumsum(steps, axis=0), strict=True):
        seen = random.permutation(np.flatnonzero(random.random(len(boxes)) >= missing))
        moved = boxes[seen] + np.array([*offset, 0, 0, 0])
        moved += random.normal(0, (0.4, 0.4, 0.5, 0.5, 0.03), moved.shape)
        given = tracker.update(frame_of(moved), np.array(step, float) if measured else None)
        assert len(set(given)) == len(given)
        for index, track in zip(seen, given, strict=True):
            ids[index].add(track)
    return ids


PARKED = np.array([[100 + 15 * i, 100 + 60 * j, 30, 10, 0.78] for i in range(15) for j in (0, 1)])


@pytest.mark.parametrize("seed", range(4))
def test_cars_parked_at_45_degrees_keep_their_ids_through_a_pan_and_misses(seed):
    ids = ids_by_object(PARKED, [(3, 0)] * 60, seed, missing=0.25)
    assert {len(own) for own in ids} == {1} and len(set.union(*ids)) == len(PARKED)


def test_a_jerk_of_one_parking_space_swaps_no_ids():
    steps = [(0, 0)] * 5 + [(15, 0)] * 3 + [(-28, 9)] + [(0, 0)] * 5
    assert {len(own) for own in ids_by_object(PARKED, steps, 0, measured=True)} == {1}


def test_an_object_that_outruns_its_own_length_is_followed():
    assert ids_by_object(np.array([[0.0, 0, 20, 8, 0]]), [(24, 0)] * 20, 0) == [{1}]


def test_crossing_objects_keep_their_ids():
    tracker = Tracker()
    for t in range(-20, 20):
        assert tracker.update(
            frame_of([[4 * t, 0, 20, 10, 0], [-4 * t, 2, 20, 10, 0]])
        ).tolist() == [1, 2]


@pytest.mark.parametrize(("gap", "expected"), [(MOST_MISSED, 1), (MOST_MISSED + 1, 2)])
def test_an_id_outlives_a_gap_but_not_for_ever(gap, expected):
    tracker = Tracker()
    for boxes in [[[9, 9, 20, 10, 0]]] + [[]] * gap:
        tracker.update(frame_of(boxes))
    assert tracker.update(frame_of([9, 9, 20, 10, 0])).tolist() == [expected]


def test_the_cameras_shift_is_measured():
    noise = np.random.default_rng(0).integers(0, 256, (700, 900, 3), np.uint8)
    ground, camera = cv2.GaussianBlur(noise, None, 2), Camera()
    assert camera.shift(ground[20:620, 40:840]) is None
    np.testing.assert_allclose(camera.shift(ground[10:610, 63:863]), (-23, 10), atol=1)
    assert camera.shift(np.zeros((600, 800, 3), np.uint8)) is None
