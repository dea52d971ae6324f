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
from kerasrdd.evaluation import comparison, voc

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
        scorer.add(ScoredBoxes(*arrays[:3]), comparison.Truth(*arrays[3:]))
    return scorer.result()["ap50"]


def one_by_one(found, truth, same_class):
    pairs = []
    polygons, edges = shapely.polygons(truth.corners), bounds(truth.corners)
    detections = zip(to_corners(found.boxes), bounds(found.boxes), found.labels, strict=True)
    for row, (corners, own, label) in enumerate(detections):
        near = (edges[:, :2] <= own[2:]).all(axis=1) & (edges[:, 2:] >= own[:2]).all(axis=1)
        polygon = shapely.Polygon(corners)
        for col in np.flatnonzero(near & (truth.labels == label)):
            shared = polygon.intersection(polygons[col]).area
            pairs.append((row, col, shared / (polygon.area + polygons[col].area - shared)))
    return comparison.Pairs(*map(np.array, zip(*pairs, strict=True)))


def all_at_once(boxes, rows, truth, cols):
    one, other = shapely.polygons(to_corners(boxes))[rows], shapely.polygons(truth)[cols]
    shared = shapely.area(shapely.intersection(one, other))
    return shared / (shapely.area(one) + shapely.area(other) - shared)


def main():
    random = np.random.default_rng(0)
    scenes = [scene(random) for _ in range(SCENES)]
    ours, expected = median_seconds(score, scenes, repeats=5), score(scenes)
    for name, replacement in (("overlapping", one_by_one), ("indexed_iou", all_at_once)):
        with mock.patch.object(comparison, name, replacement):
            assert abs(score(scenes) - expected) < 1e-9
            peer.row(replacement.__name__, ours, seconds(score, scenes), "s")


if __name__ == "__main__":
    main()
