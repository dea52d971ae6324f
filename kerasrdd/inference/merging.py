"""Makes one set of boxes from a scene's searches at scales that are a factor of two apart.

The scales vote on each object, each as far as it sees that object at a size that the network
learned. A real object shows at several scales, and a chance pattern seldom does.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kerasrdd.boxes import nms, to_xyxy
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
SAME_OBJECT = 0.4  # IoU
VOTED_SHARE = 0.6  # of a box's score; the rest is from the scale that found it
PART_COVERED, PART_DOUBT = 0.7, 0.5


def merge_scales(by_scale: Mapping[float, ScoredBoxes], record: Record) -> ScoredBoxes:
    """Returns the best box for each object, with the score that the scales agree on."""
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

    voters = found.scores > LEAST_VOTE
    votes = _votes(found[kept], found[voters], levels[voters], len(scales))
    votes[np.arange(len(kept)), levels[kept]] = found.scores[kept]
    voted = np.average(votes, axis=1, weights=says[kept])
    scores = VOTED_SHARE * voted + (1 - VOTED_SHARE) * own_scores[kept]
    return _with_parts_doubted(replace(found[kept], scores=scores))


def sizes_of(found: ScoredBoxes) -> np.ndarray:
    """Returns the root of each box's area."""
    return np.sqrt(found.boxes[:, 2] * found.boxes[:, 3])


def covered_shares(wholes: ScoredBoxes, parts: ScoredBoxes) -> tuple[np.ndarray, ...]:
    """Returns the rows of pairs that touch, and the share of each part that its whole holds."""
    rows, cols = touching_pairs(to_xyxy(wholes.boxes), to_xyxy(parts.boxes))
    iou = indexed_iou(wholes.boxes, rows, parts.boxes, cols)
    return rows, cols, _shares(iou, sizes_of(wholes)[rows], sizes_of(parts)[cols])


def _shares(iou: np.ndarray, whole_sizes: np.ndarray, part_sizes: np.ndarray) -> np.ndarray:
    shared = iou * (whole_sizes**2 + part_sizes**2) / (1 + iou)
    return shared / np.maximum(part_sizes**2, 1e-12)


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


def _votes(
    leaders: ScoredBoxes, voters: ScoredBoxes, levels: np.ndarray, level_count: int
) -> np.ndarray:
    """Returns (leaders, levels): the best score that each scale gives each leader's object."""
    rows, cols, iou = _pairs_of_one_class(leaders, voters)
    rows, cols = rows[iou > SAME_OBJECT], cols[iou > SAME_OBJECT]
    votes = np.zeros((len(leaders), level_count))
    np.maximum.at(votes, (rows, levels[cols]), voters.scores[cols])
    return votes


def _with_parts_doubted(found: ScoredBoxes) -> ScoredBoxes:
    """A fine scale takes a wing for a plane. Such a box lies within a surer one of its class."""
    wholes = found[found.scores > LEAST_VOTE]
    rows, cols, iou = _pairs_of_one_class(wholes, found)
    within = _shares(iou, sizes_of(wholes)[rows], sizes_of(found)[cols]) > PART_COVERED
    surer = wholes.scores[rows] > found.scores[cols]
    doubt = np.ones(len(found))
    doubt[cols[within & surer]] = PART_DOUBT
    return replace(found, scores=found.scores * doubt)


def _pairs_of_one_class(one: ScoredBoxes, other: ScoredBoxes) -> tuple[np.ndarray, ...]:
    """Returns the rows in each of the boxes that touch, and their IoU."""
    rows, cols = touching_pairs(to_xyxy(one.boxes), to_xyxy(other.boxes))
    alike = one.labels[rows] == other.labels[cols]
    rows, cols = rows[alike], cols[alike]
    return rows, cols, indexed_iou(one.boxes, rows, other.boxes, cols)
