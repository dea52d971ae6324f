"""Times oriented AP for 100,000 generated detections on 450 scenes, beside Shapely's overlaps.

python benchmarks/evaluation.py

The peer is the development kits' loop: each detection meets the objects whose envelopes it
touches. A second peer gives Shapely our own list of pairs, all at once.
"""

from unittest import mock

import numpy as np
import peer
import shapely
from timing import median_seconds, seconds

from kerasrdd.boxes import to_corners
from kerasrdd.boxes.convert import bounds
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.evaluation import best_overlaps as matching
from kerasrdd.evaluation import voc

SCENES, DETECTIONS, OBJECTS, CLASSES = 450, 100_000, 64, 15


def scene(random):
    centres = random.uniform(0, 1500, (OBJECTS, 2))
    truth = np.column_stack(
        [centres, random.uniform(12, 90, (OBJECTS, 2)), random.uniform(0, 3, OBJECTS)]
    )
    labels, count = random.choice(random.choice(CLASSES, 3), OBJECTS), -(-DETECTIONS // SCENES)
    aimed = random.integers(OBJECTS, size=count)
    boxes = np.abs(truth[aimed] + random.normal(0, [4, 4, 4, 4, 0.1], (count, 5)))
    return (
        boxes,
        random.random(count),
        labels[aimed],
        to_corners(truth),
        labels,
        np.zeros(OBJECTS, bool),
    )


def score(scenes):
    scorer = voc.Scorer([str(label) for label in range(CLASSES)])
    for arrays in scenes:
        scorer.add(ScoredBoxes(*arrays[:3]), voc.Truth(*arrays[3:]))
    return scorer.result()["ap50"]


def one_by_one(boxes, labels, truth, true_labels):
    objects, overlaps = np.zeros(len(boxes), int), np.zeros(len(boxes))
    polygons, edges = shapely.polygons(truth), bounds(truth)
    for row, (corners, own) in enumerate(zip(to_corners(boxes), bounds(boxes), strict=True)):
        near = (edges[:, :2] <= own[2:]).all(axis=1) & (edges[:, 2:] >= own[:2]).all(axis=1)
        polygon = shapely.Polygon(corners)
        for col in np.flatnonzero(near & (true_labels == labels[row])):
            shared = polygon.intersection(polygons[col]).area
            if (iou := shared / (polygon.area + polygons[col].area - shared)) > overlaps[row]:
                objects[row], overlaps[row] = col, iou
    return objects, overlaps


def all_at_once(boxes, rows, truth, cols):
    one, other = shapely.polygons(to_corners(boxes))[rows], shapely.polygons(truth)[cols]
    shared = shapely.area(shapely.intersection(one, other))
    return shared / (shapely.area(one) + shapely.area(other) - shared)


def main():
    random = np.random.default_rng(0)
    scenes = [scene(random) for _ in range(SCENES)]
    ours, expected = median_seconds(score, scenes, repeats=5), score(scenes)
    peers = ((voc, "best_matches", one_by_one), (matching, "indexed_iou", all_at_once))
    for module, name, replacement in peers:
        with mock.patch.object(module, name, replacement):
            assert abs(score(scenes) - expected) < 1e-9
            peer.row(replacement.__name__, ours, seconds(score, scenes), "s")


if __name__ == "__main__":
    main()
