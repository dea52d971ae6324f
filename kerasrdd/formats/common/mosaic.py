"""Counts an object once where tiles of one image overlap, and keeps different dates apart."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from kerasrdd.boxes.convert import bounds
from kerasrdd.boxes.neighbours import touching_pairs
from kerasrdd.errors import InputError
from kerasrdd.formats.common.tile_pair import TilePair, outline_of
from kerasrdd.image_boxes import ImageBoxes
from kerasrdd.imagery.transforms import unwrapped

EDGE_MARGIN = 2  # pixels; a box that ends this near its tile's edge may have been cut by it

Box = tuple[int, int]  # a result's index, and a row of it


def without_repeats[Result: ImageBoxes](results: Sequence[Result]) -> list[Result]:
    """Returns each image's detections, less those that another tile of that image has better.

    Two georeferenced files are tiles of one image if they cover different ground, and show the
    same pixels where they overlap. A whole box is kept before a cut one, and then the surer.

    Example:
        >>> ships = sum(map(len, without_repeats(model.detect(tiles))))
    """
    twins: dict[Box, list[Box]] = defaultdict(list)
    for first, second in _neighbours(results):
        for row, other_row in _repeats(results[first], results[second]):
            twins[first, row].append((second, other_row))
            twins[second, other_row].append((first, row))
    merits = {index: _merits(results[index]) for index in {index for index, _ in twins}}
    kept = [np.ones(len(found), bool) for found in results]
    for index, row in sorted(twins, key=lambda box: -merits[box[0]][box[1]]):
        if kept[index][row]:
            for other, other_row in twins[index, row]:
                kept[other][other_row] = False
    return [found if keep.all() else found[keep] for found, keep in zip(results, kept, strict=True)]


def _neighbours(results: Sequence[ImageBoxes]) -> Iterator[tuple[int, int]]:
    """Yields the pairs of results whose images may share ground."""
    outlines = {
        index: found.georeference.to_lonlat(outline_of(found.shape))
        for index, found in enumerate(results)
        if len(found) and found.georeference and found.shape and found.source
    }
    indices = [index for index, outline in outlines.items() if np.isfinite(outline).all()]
    if len(indices) < 2:
        return
    rings = np.array([outlines[index] for index in indices])
    envelopes = bounds(unwrapped(rings, rings[:, :1, 0]))
    pairs = set()
    for turn in (0, 360):
        rows, cols = touching_pairs(envelopes, envelopes + np.array([turn, 0, turn, 0]))
        pairs |= {(min(i, j), max(i, j)) for i, j in zip(rows, cols, strict=True) if i != j}
    for i, j in sorted(pairs):
        yield indices[i], indices[j]


def _repeats(first: ImageBoxes, second: ImageBoxes) -> list[tuple[int, int]]:
    try:
        return TilePair(first, second).repeats()
    except InputError as error:  # a file has gone since it was searched; its results must not
        logging.getLogger("kerasrdd").warning("Its overlaps may be counted twice: %s", error)
        return []


def _merits(found: ImageBoxes) -> np.ndarray:
    """Whole boxes rank by score, and below them cut ones by area."""
    assert found.shape is not None
    edges = bounds(found.footprints)
    inner = np.array(found.shape[::-1]) - EDGE_MARGIN
    whole = ((edges[:, :2] > EDGE_MARGIN) & (edges[:, 2:] < inner)).all(axis=1)
    areas = found.boxes[:, 2] * found.boxes[:, 3]
    return np.where(whole, found.scores, -1 / (1 + areas))
