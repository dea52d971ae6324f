"""Measures how one image's detections overlap its labelled objects."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kerasrdd.boxes.convert import bounds
from kerasrdd.boxes.neighbours import touching_pairs
from kerasrdd.boxes.overlap import indexed_iou, signed_area
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.evaluation.results import shapes_of

NO_OBJECT = -1


class Truth(NamedTuple):
    """An image's objects.

    Attributes:
        corners: (M, 4, 2) quadrilaterals.
        labels: (M,) class numbers.
        difficult: (M,) objects that it is neither right to find nor wrong to miss.
        labelled: Which classes the image is labelled for, if not all.
        has_crowds: Whether the difficult ones are COCO's crowds, each a region of many objects.
    """

    corners: np.ndarray
    labels: np.ndarray
    difficult: np.ndarray
    labelled: np.ndarray | None = None
    has_crowds: bool = False


class Pairs(NamedTuple):
    """Detections and objects that touch, by their indices, with each pair's IoU."""

    detections: np.ndarray
    objects: np.ndarray
    overlaps: np.ndarray

    def only(self, rows: np.ndarray) -> Pairs:
        return Pairs(self.detections[rows], self.objects[rows], self.overlaps[rows])


class Closest(NamedTuple):
    """For each detection, the object of its class that it overlaps most.

    Attributes:
        objects: That object's index, or `NO_OBJECT`.
        overlaps: Their IoU.
        difficult: Whether that object is difficult.
    """

    objects: np.ndarray
    overlaps: np.ndarray
    difficult: np.ndarray

    def only(self, rows: np.ndarray) -> Closest:
        return Closest(self.objects[rows], self.overlaps[rows], self.difficult[rows])


class Comparison(NamedTuple):
    """An image's detections and objects, and the pairs of one class among them."""

    found: ScoredBoxes
    truth: Truth
    pairs: Pairs
    closest: Closest


def compare(found: ScoredBoxes, truth: Truth) -> Comparison:
    """Leaves out the detections of classes that the image is not labelled for."""
    if truth.labelled is not None:
        found = found[truth.labelled[found.labels]]
    pairs = overlapping(found, truth, same_class=True)
    return Comparison(found, truth, pairs, _closest(pairs, len(found), truth))


def overlapping(found: ScoredBoxes, truth: Truth, same_class: bool) -> Pairs:
    """Returns the pairs whose envelopes touch."""
    shapes = shapes_of(found)
    rows, cols = touching_pairs(bounds(shapes), bounds(truth.corners))
    if same_class:
        alike = found.labels[rows] == truth.labels[cols]
        rows, cols = rows[alike], cols[alike]
    if shapes.ndim == 2:
        return Pairs(rows, cols, indexed_iou(shapes, rows, truth.corners, cols))
    return Pairs(rows, cols, _quadrilateral_iou(shapes, rows, truth.corners, cols))


def shares_inside(pairs: Pairs, found: ScoredBoxes, truth: Truth) -> np.ndarray:
    """Returns how much of each pair's detection lies inside its object."""
    own_areas = areas_of(shapes_of(found)[pairs.detections])
    both_areas = own_areas + areas_of(truth.corners[pairs.objects])
    shared = both_areas * pairs.overlaps / (1 + pairs.overlaps)
    return shared / np.maximum(own_areas, 1e-18)


def areas_of(shapes: np.ndarray) -> np.ndarray:
    """Takes boxes (N, 5) or quadrilaterals (N, 4, 2)."""
    if shapes.ndim == 2:
        return shapes[:, 2] * shapes[:, 3]
    return np.abs(signed_area(shapes[..., 0].T, shapes[..., 1].T))


def first_come(pairs: Pairs) -> Iterator[tuple[int, int]]:
    """Yields, in order, each pair whose detection and object are both still free."""
    taken_detections: set[int] = set()
    taken_objects: set[int] = set()
    for detection, target in zip(pairs.detections.tolist(), pairs.objects.tolist(), strict=True):
        if target not in taken_objects and detection not in taken_detections:
            taken_detections.add(detection)
            taken_objects.add(target)
            yield detection, target


def _closest(pairs: Pairs, count: int, truth: Truth) -> Closest:
    order = np.lexsort((pairs.objects, -pairs.overlaps, pairs.detections))
    _, firsts = np.unique(pairs.detections[order], return_index=True)
    best = pairs.only(order[firsts])
    closest = Closest(np.full(count, NO_OBJECT), np.zeros(count), np.zeros(count, bool))
    closest.objects[best.detections] = best.objects
    closest.overlaps[best.detections] = best.overlaps
    closest.difficult[best.detections] = truth.difficult[best.objects]
    return closest


def _quadrilateral_iou(
    a: np.ndarray, rows: np.ndarray, b: np.ndarray, cols: np.ndarray
) -> np.ndarray:
    import shapely

    one = shapely.make_valid(shapely.polygons(a[rows]))
    other = shapely.make_valid(shapely.polygons(b[cols]))
    shared = shapely.area(shapely.intersection(one, other))
    return shared / np.maximum(shapely.area(one) + shapely.area(other) - shared, 1e-18)
