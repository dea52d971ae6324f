"""Makes one set of boxes from a scene's searches at scales that are a factor of two apart.

The scales vote on each object, each as far as it sees that object at a size that the network
learned. A real object shows at several scales, and a chance pattern seldom does.
"""

from collections.abc import Mapping

import numpy as np

from kerasrdd.boxes import canonical, nms, to_xyxy
from kerasrdd.boxes.neighbours import touching_pairs
from kerasrdd.boxes.overlap import indexed_iou
from kerasrdd.boxes.scored import ScoredBoxes, concatenate
from kerasrdd.record import Record

# A scale's say grows between these roots of a box's area, in its own pixels,
SMALLEST_SIZE, CLEAR_SIZE = 9.0, 26.0
# and fades between these lengths, as shares of a training tile.
LONG_SHARE, LONGEST_SHARE = 0.6, 1.0
LEAST_SAY = 0.02
LEAST_VOTE = 0.2  # a lower score is no vote, so that the threshold asked for changes no result
SAME_OBJECT, SAME_BOX = 0.4, 0.6  # the IoU at which a box votes on a score, and on a shape
VOTED_SHARE = 0.7  # of a box's score; the rest is from the scale that found it
# Half of a field or a pier looks like many things, so a box this near the edge is doubted.
EDGE_MARGIN, EDGE_DOUBT = 0.03, 0.8  # the margin is a share of its length


def merge_scales(
    by_scale: Mapping[float, ScoredBoxes], record: Record, shape: tuple[int, int]
) -> ScoredBoxes:
    """Returns a box for each object in a scene of this shape, as the scales agree on it."""
    scales = np.array(sorted(by_scale))
    parts = [by_scale[scale] for scale in scales.tolist()]
    found = concatenate(parts)
    if len(scales) == 1 or not len(found):
        return found
    levels = np.repeat(np.arange(len(scales)), [len(part) for part in parts])
    says = _says(found, scales, record.tile_size)
    own_say = says[np.arange(len(found)), levels]
    own_scores = np.where(own_say > LEAST_SAY, found.scores * np.sqrt(own_say), 0)
    kept = nms(found.boxes, own_scores, record.nms_threshold, found.labels)
    kept = kept[own_scores[kept] > 0]

    voters = np.flatnonzero(found.scores > LEAST_VOTE)
    rows, cols, iou = _pairs_of_one_class(found[kept], found[voters])
    cols = voters[cols]
    votes = np.zeros((len(kept), len(scales)))
    agrees = iou > SAME_OBJECT
    np.maximum.at(votes, (rows[agrees], levels[cols[agrees]]), found.scores[cols[agrees]])
    votes[np.arange(len(kept)), levels[kept]] = found.scores[kept]
    voted = np.average(votes, axis=1, weights=says[kept])
    scores = VOTED_SHARE * voted + (1 - VOTED_SHARE) * own_scores[kept]

    alike = iou > SAME_BOX
    weights = (found.scores * own_say)[cols[alike]] ** 2
    boxes = _averaged(found.boxes[kept], rows[alike], found.boxes[cols[alike]], weights)
    scores[_at_the_edge(boxes, shape)] *= EDGE_DOUBT
    return ScoredBoxes(boxes, scores, found.labels[kept])


def sizes_of(found: ScoredBoxes) -> np.ndarray:
    """Returns the root of each box's area."""
    return np.sqrt(found.boxes[:, 2] * found.boxes[:, 3])


def covered_shares(wholes: ScoredBoxes, parts: ScoredBoxes) -> tuple[np.ndarray, ...]:
    """Returns the rows of pairs that touch, and the share of each part that its whole holds."""
    rows, cols = touching_pairs(to_xyxy(wholes.boxes), to_xyxy(parts.boxes))
    iou = indexed_iou(wholes.boxes, rows, parts.boxes, cols)
    whole_areas, part_areas = sizes_of(wholes)[rows] ** 2, sizes_of(parts)[cols] ** 2
    shared = iou * (whole_areas + part_areas) / (1 + iou)
    return rows, cols, shared / np.maximum(part_areas, 1e-12)


def _says(found: ScoredBoxes, scales: np.ndarray, tile_size: int) -> np.ndarray:
    """Returns (N, scales), from 0 to 1: how fit each scale is to judge each box."""
    sizes = np.outer(sizes_of(found), scales)
    lengths = np.outer(found.boxes[:, 2:4].max(axis=1), scales) / tile_size
    large_enough = _ramp(sizes, SMALLEST_SIZE, CLEAR_SIZE)
    small_enough = 1 - _ramp(lengths, LONG_SHARE, LONGEST_SHARE)
    # Past the ends there is no other scale to leave a box to.
    large_enough[:, -1] = 1
    small_enough[:, 0] = np.maximum(small_enough[:, 0], 0.5)
    says = large_enough * small_enough + 1e-6
    return says / says.max(axis=1, keepdims=True)


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.log(values.clip(low, high) / low) / np.log(high / low)


def _averaged(
    leaders: np.ndarray, rows: np.ndarray, others: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Moves each of `leaders` to the weighted mean of the `others` that name its row."""
    # Near 45 degrees two boxes of one object may have their sides swapped.
    others = others.copy()
    others[:, 4] -= leaders[rows, 4]
    others = canonical(others)
    others[:, 4] += leaders[rows, 4]
    shifts = np.zeros_like(leaders)
    np.add.at(shifts, rows, (others - leaders[rows]) * weights[:, None])
    totals = np.bincount(rows, weights, len(leaders))
    return leaders + shifts / np.maximum(totals, 1e-30)[:, None]


def _at_the_edge(boxes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    edges = to_xyxy(boxes)
    margins = EDGE_MARGIN * boxes[:, 2:4].max(axis=1, keepdims=True)
    outside = (edges[:, :2] < margins) | (edges[:, 2:] + margins > shape[::-1])
    return np.any(outside, axis=1)


def _pairs_of_one_class(one: ScoredBoxes, other: ScoredBoxes) -> tuple[np.ndarray, ...]:
    """Returns the rows in each of the boxes that touch, and their IoU."""
    rows, cols = touching_pairs(to_xyxy(one.boxes), to_xyxy(other.boxes))
    alike = one.labels[rows] == other.labels[cols]
    rows, cols = rows[alike], cols[alike]
    return rows, cols, indexed_iou(one.boxes, rows, other.boxes, cols)
