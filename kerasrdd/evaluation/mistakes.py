"""What is right and wrong among the boxes above one threshold, at IoU 0.5."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.evaluation.comparison import (
    NO_OBJECT,
    Comparison,
    Truth,
    areas_of,
    first_come,
    overlapping,
    shares_inside,
)
from kerasrdd.evaluation.rules import by_voc_rules, ranking

IOU = 0.5
NEAR_IOU = 0.1  # a false box that overlaps a label this much is badly placed, not unlabelled
PART_SHARE = 0.5  # and one this far inside a label of its class is a part of that object
BACKGROUND = "background"
SIZE_EDGES = (8, 16, 32, 64, 128, 256)  # roots of an object's area, in pixels


class Review(NamedTuple):
    """One image's boxes, sorted into right and wrong.

    Attributes:
        hits: The boxes that found an object.
        false: The other boxes, surest first, without those on difficult objects.
        truth: The image's objects.
        missed: A mask of the objects that should have been found and were not.
        mistaken_for: For each false box, the missed object of another class under it, or
            `NO_OBJECT`.
        unlabelled: A mask of the false boxes that stand where nothing is labelled.
    """

    hits: ScoredBoxes
    false: ScoredBoxes
    truth: Truth
    missed: np.ndarray
    mistaken_for: np.ndarray
    unlabelled: np.ndarray

    @property
    def mistake_count(self) -> int:
        return len(self.false) + int(self.missed.sum())


class Confusion(NamedTuple):
    """Counts by true class, in rows, and by found class. The last name stands for nothing."""

    names: list[str]
    counts: np.ndarray

    def as_dict(self) -> dict[str, dict[str, int]]:
        rows = (dict(zip(self.names, row, strict=True)) for row in self.counts.tolist())
        return dict(zip(self.names, rows, strict=True))

    def figures(self, name: str | None = None) -> dict[str, float]:
        """Returns `precision`, `recall` and `objects` for a class, or for all of them pooled."""
        chosen = np.arange(len(self.names) - 1) if name is None else [self.names.index(name)]
        hits = int(self.counts[chosen, chosen].sum())
        boxes = int(self.counts[:, chosen].sum())
        objects = int(self.counts[chosen].sum())
        return {"precision": hits / max(boxes, 1), "recall": hits / objects, "objects": objects}


def review(image: Comparison, threshold: float, known: np.ndarray) -> Review:
    """`known` is a mask of the classes that the dataset has.

    A box of another class may well be right, so it is false only where it takes an object's place.
    """
    order = ranking(image.found.scores, image.closest)
    sure = order[image.found.scores[order] > threshold]
    closest = image.closest.only(sure)
    hit, ignored = by_voc_rules(closest, IOU)
    truth = image.truth
    missed = ~truth.difficult
    missed[closest.objects[hit]] = False

    false = image.found[sure[~hit & ~ignored]]
    pairs = overlapping(false, truth, same_class=False)
    alike = false.labels[pairs.detections] == truth.labels[pairs.objects]

    mix_ups = pairs.only(~alike & missed[pairs.objects] & (pairs.overlaps > IOU))
    mix_ups = mix_ups.only(np.lexsort((-mix_ups.overlaps, mix_ups.detections)))
    mistaken_for = np.full(len(false), NO_OBJECT)
    for detection, target in first_come(mix_ups):
        mistaken_for[detection] = target

    is_part = alike & (shares_inside(pairs, false, truth) > PART_SHARE)
    unlabelled = np.ones(len(false), bool)
    unlabelled[pairs.detections[is_part | (pairs.overlaps > NEAR_IOU)]] = False
    counted = known[false.labels] | (mistaken_for != NO_OBJECT)
    hits = image.found[sure[hit]]
    return Review(hits, false[counted], truth, missed, mistaken_for[counted], unlabelled[counted])


def confusion_of(reviews: Sequence[Review], classes: Sequence[str]) -> Confusion:
    """Leaves out the classes that have neither objects nor boxes."""
    nothing = len(classes)
    counts = np.zeros((nothing + 1, nothing + 1), int)
    for image in reviews:
        mixed_up = image.mistaken_for != NO_OBJECT
        mistaken = image.mistaken_for[mixed_up]
        unseen = image.missed.copy()
        unseen[mistaken] = False
        np.add.at(counts, (image.hits.labels, image.hits.labels), 1)
        np.add.at(counts, (image.truth.labels[mistaken], image.false.labels[mixed_up]), 1)
        np.add.at(counts, (nothing, image.false.labels[~mixed_up]), 1)
        np.add.at(counts, (image.truth.labels[unseen], nothing), 1)
    seen = np.flatnonzero(counts[:nothing].any(axis=1) | counts[:, :nothing].any(axis=0))
    names = [classes[label] for label in seen.tolist()]
    background = BACKGROUND
    while background in names:  # a dataset may have a class of that name
        background = f"({background})"
    kept = np.append(seen, nothing)
    return Confusion([*names, background], counts[np.ix_(kept, kept)])


def found_by_size(reviews: Sequence[Review]) -> tuple[np.ndarray, np.ndarray]:
    """Returns how many objects were found, and how many there are, between the `SIZE_EDGES`."""
    found = np.zeros(len(SIZE_EDGES) + 1, int)
    objects = np.zeros_like(found)
    for image in reviews:
        ranges = np.digitize(np.sqrt(areas_of(image.truth.corners)), SIZE_EDGES)
        counted = ~image.truth.difficult
        np.add.at(objects, ranges[counted], 1)
        np.add.at(found, ranges[counted & ~image.missed], 1)
    return found, objects
