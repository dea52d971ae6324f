"""`ap50_95` follows COCO's rules, on upright boxes and on turned ones."""

import json

import numpy as np
import pytest
from helpers import random_boxes, shapely_iou

from kerasrdd import open_dataset
from kerasrdd.boxes import to_corners
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.evaluation import evaluate_results
from kerasrdd.evaluation.comparison import Truth
from kerasrdd.evaluation.voc import Scorer


@pytest.mark.parametrize("seed", range(3))
def test_equal_to_the_coco_library_among_crowds_and_close_neighbours(seed, tmp_path):
    random = np.random.default_rng(seed)
    annotations, found = [], []
    for image in range(12):
        boxes = np.hstack([random.integers(10, 50, (14, 2)), random.integers(20, 40, (14, 2))])
        boxes[0, 2:] = 60
        for index, box in enumerate(boxes):
            entry = {"image_id": image, "category_id": int(random.integers(2))}
            annotations.append({**entry, "bbox": box.tolist(), "iscrowd": int(index == 0)})
            for guess in box + random.integers(-4, 5, (random.integers(4), 4)):
                found.append({**entry, "bbox": guess.tolist(), "score": random.random()})
    truth = {
        "images": [
            {"id": i, "file_name": f"{i}.png", "width": 120, "height": 120} for i in range(12)
        ],
        "categories": [{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}],
        "annotations": annotations,
    }
    (tmp_path / "data").mkdir()
    (tmp_path / "data/instances_val.json").write_text(json.dumps(truth))
    (tmp_path / "found.json").write_text(json.dumps(found))
    figures = evaluate_results(tmp_path / "found.json", open_dataset(tmp_path / "data", "val"))
    assert 0.1 < figures["ap50_95"] < 0.6
    assert figures["ap50_95"] == pytest.approx(figures["coco"]["ap"], abs=1e-6)


def slow_ap(images, least_iou):
    outcomes, count = [], 0
    for scores, overlaps, difficult in images:
        free = ~difficult
        count += free.sum()
        for row in np.argsort(-scores):
            best = np.argmax(overlaps[row] * free)
            if free[best] and overlaps[row, best] >= least_iou:
                free[best] = False
                outcomes.append((scores[row], 1))
            elif not (overlaps[row, difficult] >= least_iou).any():
                outcomes.append((scores[row], 0))
    hits = np.cumsum([hit for _, hit in sorted(outcomes, reverse=True)])
    precision = hits / np.arange(1, len(hits) + 1)
    return np.mean([precision[hits / count >= r].max(initial=0) for r in np.linspace(0, 1, 101)])


@pytest.mark.parametrize("seed", range(3))
def test_equal_to_shapely_on_turned_boxes(seed):
    random, scorer, images = np.random.default_rng(seed), Scorer(["a"]), []
    for _ in range(10):
        truth = random_boxes(random, 12, 40, (25, 40))
        boxes = truth[random.integers(12, size=25)] + random.normal(0, [2, 2, 2, 2, 0.1], (25, 5))
        scores, difficult = random.random(25), random.random(12) < 0.2
        objects = Truth(to_corners(truth), np.zeros(12, int), difficult)
        scorer.add(ScoredBoxes(boxes, scores, np.zeros(25, int)), objects)
        images.append((scores, shapely_iou(to_corners(boxes), objects.corners), difficult))
    expected = np.mean([slow_ap(images, iou) for iou in np.linspace(0.5, 0.95, 10)])
    assert 0.1 < expected < 0.7
    assert scorer.result()["ap50_95"] == pytest.approx(expected, abs=1e-9)
