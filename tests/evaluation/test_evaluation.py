import json

import numpy as np
import pytest
from helpers import random_boxes

from kerasrdd import InputError, open_dataset
from kerasrdd.boxes import to_corners
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.evaluation import evaluate_results
from kerasrdd.evaluation.comparison import Truth
from kerasrdd.evaluation.voc import Scorer


def add(scorer, boxes, scores, truth, difficult=None, as_corners=False):
    boxes, difficult = np.array(boxes, float).reshape(-1, 5), difficult or [False] * len(truth)
    extra = {"corners": to_corners(boxes)} if as_corners else {}
    scorer.add(
        ScoredBoxes(boxes, np.array(scores), np.zeros(len(boxes), int), extra=extra),
        Truth(to_corners(truth), np.zeros(len(truth), int), np.array(difficult, bool)),
    )


def at(x):
    return [x, 0, 20, 10, 0]


@pytest.mark.parametrize("as_corners", [False, True])
def test_a_case_worked_out_by_hand(as_corners):
    scorer = Scorer(["ship", "absent"])
    # True, a repeat, a match to a difficult object, true at IoU 2/3; two objects are missed.
    truth = [at(0), at(100), at(200), at(300)]
    found = [at(0), at(1), at(200), at(104)]
    add(scorer, found, [0.9, 0.8, 0.7, 0.6], truth, [False, False, True, False], as_corners)
    add(scorer, [], [], [at(0)], None, as_corners)
    add(scorer, [at(0)], [0.1], [], None, as_corners)
    result = scorer.result()
    assert list(result["per_class"]) == ["ship"]
    assert result["ap50"] == pytest.approx((1 + 2 / 3) / 4)
    assert result["ap50_voc07"] == pytest.approx((3 + 3 * 2 / 3) / 11)
    assert result["ap75"] == pytest.approx(1 / 4)


def test_order_changes_nothing_even_with_tied_scores():
    random, images = np.random.default_rng(0), []
    for _ in range(20):
        truth = random_boxes(random, 5, 400, (20, 60))
        found = np.repeat(truth, 2, axis=0) + random.normal(0, [5, 5, 2, 2, 0.1], (10, 5))
        images.append((found, random.random(10).round(1), truth))
    forward, backward = Scorer(["a"]), Scorer(["a"])
    for image, other in zip(images, images[::-1], strict=True):
        add(forward, *image)
        add(backward, other[0][::-1], other[1][::-1], other[2])
    assert 0.2 < forward.result()["ap50"] < 0.95
    assert forward.result() == backward.result()


def test_results_for_unknown_images_are_refused(ships, tmp_path):
    (tmp_path / "Task1_ship.txt").write_text("s16__0__0 0.5 0 0 1 0 1 1 0 1\n")
    with pytest.raises(InputError, match="line 1: the split has no image named 's16__0__0'"):
        evaluate_results(tmp_path, open_dataset(ships, "test"))


def test_equal_to_the_dota_development_kit(real_data):
    folder = real_data / "oracles/dota_metrics"
    result = evaluate_results(folder / "detections", open_dataset(folder))
    expected = json.loads((folder / "expected.json").read_text())
    for name, figures in expected.items():
        assert {key: result["per_class"][name][key] for key in figures} == pytest.approx(
            figures, abs=1e-5
        )
