"""Detections on a dataset, whether a model or a file gave them."""

from typing import NamedTuple

import numpy as np

from kerasrdd.boxes import from_corners
from kerasrdd.boxes.scored import ScoredBoxes, concatenate


class Results(NamedTuple):
    classes: list[str]
    by_image: dict[str, ScoredBoxes]  # by the sample's name

    def of(self, name: str) -> ScoredBoxes:
        return self.by_image[name] if name in self.by_image else concatenate([])


def from_quadrilaterals(corners: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> ScoredBoxes:
    """A file's corners (N, 4, 2) may not be quite a rectangle's, and are scored as written."""
    return ScoredBoxes(from_corners(corners), scores, labels, extra={"corners": corners})


def shapes_of(found: ScoredBoxes) -> np.ndarray:
    """Returns what is scored: boxes (N, 5), or free quadrilaterals (N, 4, 2)."""
    return found.extra.get("corners", found.boxes)
