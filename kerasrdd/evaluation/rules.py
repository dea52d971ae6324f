"""Which detections are right: by the VOC and DOTA development kits, and by COCO's rules."""

from typing import NamedTuple

import numpy as np

from kerasrdd.evaluation.comparison import Closest, Pairs, first_come


class Verdicts(NamedTuple):
    """A mask of the detections that are hits, and one of those that count neither way."""

    hit: np.ndarray
    ignored: np.ndarray

    def only(self, rows: np.ndarray) -> Verdicts:
        return Verdicts(self.hit[rows], self.ignored[rows])


def ranking(scores: np.ndarray, closest: Closest) -> np.ndarray:
    """Returns the order of falling score.

    Ties go worst overlap first, so that the order of the images changes nothing.
    """
    return np.lexsort((closest.overlaps, -scores))


def by_voc_rules(ranked: Closest, iou: float) -> Verdicts:
    """A detection claims the object that it overlaps most, and the first claim wins."""
    close_enough = ranked.overlaps > iou
    claims = np.flatnonzero(close_enough & ~ranked.difficult)
    _, first_claims = np.unique(ranked.objects[claims], return_index=True)
    hit = np.zeros(len(close_enough), bool)
    hit[claims[first_claims]] = True
    return Verdicts(hit, ignored=close_enough & ranked.difficult)


def by_coco_rules(choices: Pairs, on_difficult: np.ndarray, iou: float) -> Verdicts:
    """A detection takes the best object that is still free, or else falls to a difficult one.

    Args:
        choices: Pairs with ordinary objects, by the detection's rank and then best first.
        on_difficult: Each detection's greatest overlap with a difficult object.
    """
    taken = first_come(choices.only(choices.overlaps >= iou))
    hit = np.zeros(len(on_difficult), bool)
    hit[[detection for detection, _ in taken]] = True
    return Verdicts(hit, ignored=~hit & (on_difficult >= iou))
