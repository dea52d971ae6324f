"""Finding the scale, with a stand-in that sees only objects of the sizes that a network can."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from affine import Affine
from helpers import paint
from rasters import write_raster
from test_scenes import ANCHORS, fitted, outputs_for

from kerasrdd.boxes import iou
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.imagery.windows import largest_side
from kerasrdd.inference.decoding import suppress
from kerasrdd.inference.merging import merge_scales
from kerasrdd.inference.predictor import Predictor
from kerasrdd.options import SearchOptions
from kerasrdd.record import Record

RECORD = Record(("a",), tile_size=256, halvings=2, finds_scale=True, metres_per_pixel=0.3)


def grid(count, length, step, start=None):
    places = (start or step / 2) + step * np.arange(count)
    return np.array([[x, y, length, length / 2, 0] for x in places for y in places])


def search(source, record=RECORD, **options):
    """Returns the result, and how many pixels the network was shown."""
    shown = []

    def network(images):
        shown.append(images[0, ..., 0].size)
        white = (images[0, ..., 0] > 127).astype(np.uint8)
        outlines, _ = cv2.findContours(white, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = fitted(outlines) + np.array([0.5, 0.5, 1, 1, 0])
        lengths = boxes[:, 2:4].max(axis=1)
        return outputs_for(boxes[(lengths >= 10) & (lengths < 200)], 0, 1, images)

    predictor = Predictor(lambda _: network, record, ANCHORS)
    (found,) = predictor.search([source], SearchOptions(**options))
    return found, sum(shown)


def test_large_and_small_objects_are_each_found_once_for_little_more_work():
    boxes = np.vstack([grid(4, 24, 60), [[600, 700, 600, 300, 0]]])
    found, shown = search(paint(boxes, 1024, 1024) | 9)
    assert found.scales == (0.25, 0.5, 1.0) and shown < 1.4 * 1024**2
    assert len(found) == len(boxes) and iou(boxes, found.boxes).max(axis=1).min() > 0.8


def test_small_objects_that_only_the_full_size_shows_are_found_beside_large_ones():
    boxes = np.vstack([grid(3, 16, 40), [[350, 350, 180, 90, 0]]])
    found, _ = search(paint(boxes, 512, 512) | 9)
    assert len(found) == len(boxes)


def test_tiny_objects_are_enlarged_whatever_the_threshold():
    boxes = np.vstack([grid(3, 12, 40), grid(3, 6, 40, start=160)])
    image = paint(boxes, 300, 300)
    found, _ = search(image)
    assert max(found.scales) == 2 and len(found) == len(boxes)
    assert search(image, threshold=0.99)[0].scales == found.scales


def test_a_large_scene_seen_close_up_is_probed_and_not_searched_at_full_size():
    image = np.tile(paint(grid(1, 160, 500), 500, 500) | 9, (12, 12, 1))
    found, shown = search(image)
    assert len(found) == 144 and max(found.scales) < 1 and shown < 0.5 * 6000**2


def test_a_given_scale_or_a_model_of_one_scale_keeps_it():
    image = paint(grid(3, 12, 40), 300, 300)
    assert search(image, scale=1.0)[0].scales == (1.0,)
    assert search(image, Record(("a",), scale=0.9))[0].scales == (0.9,)
    assert search(image, replace(RECORD, finds_scale=False))[0].scales == (0.25, 0.5, 1.0)


@pytest.mark.parametrize(("metres", "finest"), [(0.075, 0.25), (0.3, 1), (1.5, 2)])
def test_the_ground_resolution_sets_the_scale(metres, finest, tmp_path):
    place = {"crs": "EPSG:32631", "transform": Affine(metres, 0, 5e5, 0, -metres, 5e6)}
    path = write_raster(tmp_path / "a.tif", paint(grid(2, 60, 150), 300, 300), **place)
    found, _ = search(path)
    assert max(found.scales) == finest and len(found) == 4


def test_an_object_is_given_once_under_its_best_class_and_a_harbour_keeps_its_ship():
    boxes = np.array([[50, 50, 40, 20, 0], [51, 50, 40, 20, 0], [50, 50, 90, 60, 0]])
    candidates = ScoredBoxes(boxes, np.array([0.6, 0.9, 0.7]), np.array([0, 1, 2]))
    assert list(suppress(candidates, Record(("car", "ship", "harbour"))).names) == [
        "ship",
        "harbour",
    ]


def test_a_model_of_many_classes_has_smaller_windows():
    assert largest_side(ANCHORS, 20, 128) == 2048
    assert largest_side(ANCHORS, 4000, 128) ** 2 / 64 * 4000 <= 2**23


def test_scales_vote_on_an_object_as_far_as_they_can_see_it():
    def seen(*rows):
        boxes = np.reshape([[x, 500, length, length / 2, 0] for x, length in rows], (-1, 5))
        return ScoredBoxes(boxes, np.full(len(rows), 0.8), np.zeros(len(rows), int))

    agreed, once, small, at_edge = (100, 100), (300, 100), (500, 20), (990, 20)
    by_scale = {0.5: seen((104, 100)), 1.0: seen(agreed, once, small, at_edge)}
    merged = merge_scales(by_scale, RECORD, (1000, 1000))
    scores = dict(zip(merged.boxes[:, 0].round().tolist(), merged.scores.round(2), strict=True))
    assert scores == {102: 0.8, 300: 0.52, 500: 0.8, 990: 0.64}
