"""Detections on a dataset, whether a model or a file gave them."""

from typing import NamedTuple

import numpy as np


class Found(NamedTuple):
    """One image's detections."""

    shapes: np.ndarray  # boxes (N, 5), or free quadrilaterals (N, 4, 2)
    scores: np.ndarray
    labels: np.ndarray


NOTHING = Found(np.zeros((0, 5)), np.zeros(0), np.zeros(0, int))


class Results(NamedTuple):
    classes: list[str]
    by_image: dict[str, Found]  # by the sample's name

    def of(self, name: str) -> Found:
        return self.by_image.get(name, NOTHING)
