"""Where training views look, and how near, so that every class and size is learned."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerasrdd.data.held_images import HeldImage

BACKGROUND_SHARE = 0.2  # of views, those aimed anywhere and not at an object
# A rare class counts as much as a common one in the mean AP. At 1, all would be aimed at alike.
CLASS_BALANCE = 0.7
FIT = 0.75  # the share of a view's side that the object aimed at may span
# An object is not shrunk below this root of its area, in pixels; a smaller one only a little.
LEAST_SIZE, LEAST_SHRINKING = 18.0, 1.25


class Aim(NamedTuple):
    """A view's subject. `zoom` is a factor on the scale that the model sees the image at."""

    image: int
    box: np.ndarray | None  # in that image's held pixels; None for anywhere
    zoom: float
    length: float = 0.0  # of the object, in the view's pixels


class Aims:
    """Draws the subjects of views among some images of one dataset.

    Args:
        members: Indices into `images`.
        zooms: The least and the largest zoom.
    """

    def __init__(
        self, images: Sequence[HeldImage], members: Sequence[int], zooms: tuple[float, float]
    ) -> None:
        chosen = [images[index] for index in members]
        counts = [len(image.owned) for image in chosen]
        self.members, self.zooms = members, zooms
        self.owners = np.repeat(members, counts)
        self.boxes = np.concatenate([image.boxes[image.owned] for image in chosen])
        factors = np.repeat([image.wanted / image.scale for image in chosen], counts)
        sides = np.fmax(self.boxes[:, 2:4] * factors[:, None], 1.0)
        self.lengths = sides.max(axis=1)
        least = np.fmin(LEAST_SIZE / np.sqrt(sides.prod(axis=1)), 1 / LEAST_SHRINKING)
        self.least_zooms = np.fmax(least, zooms[0])
        self.weights = _balanced([image.labels[image.owned] for image in chosen])
        self.area_odds = np.cumsum([math.sqrt(image.pixels) for image in chosen])
        self.odds: dict[tuple[int, bool], np.ndarray] = {}

    def draw(self, side: int, random: np.random.Generator, fitting: bool = False) -> Aim:
        """Returns a subject for a view of this side; if `fitting`, none that must overflow it."""
        odds = self._odds(side, fitting)
        if not odds[-1:].any() or random.random() < BACKGROUND_SHARE:
            image = self.members[draw_index(self.area_odds, random)]
            return Aim(image, None, _log_uniform(*self.zooms, random))
        index = draw_index(odds, random)
        least, length = self.least_zooms[index], self.lengths[index]
        largest = np.clip(FIT * side / length, least, self.zooms[1])
        zoom = _log_uniform(least, largest, random)
        return Aim(int(self.owners[index]), self.boxes[index], zoom, zoom * length)

    def _odds(self, side: int, fitting: bool) -> np.ndarray:
        if (side, fitting) not in self.odds:
            fits = self.lengths * self.least_zooms <= FIT * side if fitting else True
            self.odds[side, fitting] = np.cumsum(self.weights * fits)
        return self.odds[side, fitting]


def draw_index(odds: np.ndarray, random: np.random.Generator) -> int:
    """Returns an index at random, given the running total of the weights."""
    return int(odds.searchsorted(random.random() * odds[-1], "right"))


def _balanced(labels_by_image: list[np.ndarray]) -> np.ndarray:
    """Returns how often to aim at each object."""
    # A crowd's objects are seen along with each other, so each is aimed at less often.
    crowds = np.concatenate([np.bincount(labels)[labels] for labels in labels_by_image])
    weights = crowds**-0.5
    labels = np.concatenate(labels_by_image)
    class_totals = np.bincount(labels, weights)
    return weights / (class_totals[labels] + 1) ** CLASS_BALANCE


def _log_uniform(low: float, high: float, random: np.random.Generator) -> float:
    return float(low * (high / low) ** random.random())
