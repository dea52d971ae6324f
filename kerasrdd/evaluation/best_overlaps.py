"""Finds the true object that each detection overlaps most."""

import numpy as np

from kerasrdd.boxes.convert import bounds
from kerasrdd.boxes.neighbours import touching_pairs
from kerasrdd.boxes.overlap import indexed_iou


def best_matches(
    shapes: np.ndarray, labels: np.ndarray, truth: np.ndarray, true_labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns, for each detection, the index of its best object of the same label and their IoU.

    Args:
        shapes: Detections as boxes (N, 5), or as free quadrilaterals (N, 4, 2).
        truth: (M, 4, 2) quadrilaterals.
    """
    rows, cols = touching_pairs(bounds(shapes), bounds(truth))
    alike = labels[rows] == true_labels[cols]
    rows, cols = rows[alike], cols[alike]
    if shapes.ndim == 2:
        overlaps = indexed_iou(shapes, rows, truth, cols)
    else:
        overlaps = _quadrilateral_iou(shapes[rows], truth[cols])
    order = np.lexsort((cols, -overlaps, rows))
    best = order[np.unique(rows[order], return_index=True)[1]]
    objects, best_overlaps = np.zeros(len(shapes), int), np.zeros(len(shapes))
    objects[rows[best]], best_overlaps[rows[best]] = cols[best], overlaps[best]
    return objects, best_overlaps


def _quadrilateral_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    import shapely

    one, other = (shapely.make_valid(shapely.polygons(corners)) for corners in (a, b))
    shared = shapely.area(shapely.intersection(one, other))
    return shared / np.maximum(shapely.area(one) + shapely.area(other) - shared, 1e-18)
