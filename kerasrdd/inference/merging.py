"""Makes one set of boxes from a scene's searches at scales that are a factor of two apart."""

from collections.abc import Mapping

import numpy as np

from kerasrdd.boxes import to_xyxy
from kerasrdd.boxes.neighbours import touching_pairs
from kerasrdd.boxes.overlap import indexed_iou
from kerasrdd.boxes.scored import ScoredBoxes, concatenate
from kerasrdd.record import Record

# A scale leaves to a finer one the boxes under this root of their area, in its own pixels,
# and to a coarser one those longer than this share of a training tile.
SMALLEST_SIZE, LONGEST_SHARE = 10.0, 0.9
PART_COVERED = 0.7  # the share of a part that lies within its whole


def merge_scales(by_scale: Mapping[float, ScoredBoxes], record: Record) -> ScoredBoxes:
    """Returns the boxes that each scale is fit to judge, without the parts of larger objects."""
    scales, merged = sorted(by_scale), concatenate([])
    for scale in scales:
        found = by_scale[scale]
        fit = np.ones(len(found), bool)
        if scale < scales[-1]:
            fit &= sizes_of(found) * scale >= SMALLEST_SIZE
        if scale > scales[0]:
            fit &= found.boxes[:, 2:4].max(axis=1) * scale <= LONGEST_SHARE * record.tile_size
        found = found[fit]
        merged = concatenate([merged, found[~_parts_of(merged, found)]])
    return merged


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


def _parts_of(coarse: ScoredBoxes, fine: ScoredBoxes) -> np.ndarray:
    """Returns which `fine` boxes lie within a surer `coarse` one of their class."""
    rows, cols, shares = covered_shares(coarse, fine)
    alike = coarse.labels[rows] == fine.labels[cols]
    surer = coarse.scores[rows] > fine.scores[cols]
    parts = np.zeros(len(fine), bool)
    parts[cols[alike & surer & (shares > PART_COVERED)]] = True
    return parts
