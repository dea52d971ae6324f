"""Times `kerasrdd.boxes.nms` beside OpenCV's, and checks it against greedy NMS with Shapely."""

import cv2
import numpy as np
import shapely
from timing import median_seconds

from kerasrdd import boxes

CANDIDATES, THRESHOLD = 20_000, 0.45


def clustered(objects, seed=0):
    """Returns boxes and scores: noisy repeats of objects that lie about a scene."""
    random = np.random.default_rng(seed)
    centres = random.uniform(0, 100 * objects**0.5, (objects, 2))
    shapes = random.uniform([30, 10, 0], [120, 40, np.pi], (objects, 3))
    found = np.column_stack([centres, shapes])[random.integers(objects, size=CANDIDATES)]
    found[:, :2] += random.normal(0, 3, (CANDIDATES, 2))
    found[:, 2:4] *= np.exp(random.normal(0, 0.1, (CANDIDATES, 2)))
    found[:, 4] += random.normal(0, 0.05, CANDIDATES)
    return found, random.uniform(0.01, 1, CANDIDATES)


def greedy_with_shapely(found, scores):
    polygons = shapely.polygons(boxes.to_corners(found))
    tree, areas = shapely.STRtree(polygons), shapely.area(polygons)
    alive, kept = np.ones(len(found), bool), []
    for index in np.argsort(-scores, kind="stable"):
        if alive[index]:
            kept.append(index)
            near = tree.query(polygons[index])
            near = near[alive[near]]
            shared = shapely.area(shapely.intersection(polygons[index], polygons[near]))
            alive[near[shared / (areas[index] + areas[near] - shared) > THRESHOLD]] = False
    return kept


def main():
    print("| Objects | Kept | Ours, ms | OpenCV, ms | Ratio | Same as Shapely |")
    for objects in (20, 200, 2000):
        found, scores = clustered(objects)
        rectangles = [((x, y), (w, h), np.degrees(a)) for x, y, w, h, a in found.tolist()]
        ours = median_seconds(boxes.nms, found, scores, THRESHOLD, repeats=9)
        theirs = median_seconds(
            cv2.dnn.NMSBoxesRotated, rectangles, scores.tolist(), 0, THRESHOLD, repeats=1
        )
        kept = boxes.nms(found, scores, THRESHOLD).tolist()
        same = kept == greedy_with_shapely(found, scores)
        print(
            f"| {objects} | {len(kept)} | {1e3 * ours:.0f} | {1e3 * theirs:.0f} "
            f"| {theirs / ours:.0f} | {'yes' if same else 'NO'} |"
        )


if __name__ == "__main__":
    main()
