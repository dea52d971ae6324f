"""One labelled image."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from kerasrdd.boxes import from_corners, from_upright
from kerasrdd.boxes.convert import bounds
from kerasrdd.errors import InputError
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.squared import SquaredScene, squared
from kerasrdd.names import class_key
from kerasrdd.record import Record

OBJECTS_PER_TILE = 10  # an epoch of crowded scenes has a tile for every so many objects


@dataclass(frozen=True, eq=False)
class Origin:
    """What the images of one dataset share, once it is combined with others.

    Attributes:
        classes: The keys of the classes that it labels; None if it is background for all.
        upright: Whether none of its labels is turned.
        weight: Its share of the training tiles, if one was given.
    """

    classes: frozenset[str] | None
    upright: bool
    weight: float | None = None

    def labels(self, classes: Sequence[str]) -> np.ndarray:
        """Returns which of `classes` its images are labelled for."""
        keys = map(class_key, classes)
        return np.array([self.classes is None or key in self.classes for key in keys], bool)


@dataclass(eq=False)
class Sample:
    """An image's objects.

    Attributes:
        name: The label file's stem, by which split lists and result files know the image.
        path: The image's file; None for an `array`, or where a dataset has labels alone.
        corners: (N, 4, 2) quadrilaterals as labelled, which evaluation scores against.
        boxes: (N, 5) the smallest box around each.
        xyxy: (N, 4) the upright box around each object.
        labels: (N,) indices into the dataset's classes.
        difficult: (N,) objects that training and evaluation neither reward nor punish.
        origin: The dataset that it came from, if that was combined with others.
        is_squared: Whether its labels and its scene are in resampled, square ground pixels.

    Example:
        >>> sample = dataset[0]
        >>> sample.read(), sample.boxes, sample.labels
    """

    name: str
    path: Path | None
    corners: np.ndarray
    boxes: np.ndarray
    xyxy: np.ndarray
    labels: np.ndarray
    difficult: np.ndarray
    array: np.ndarray | None = field(default=None, repr=False)
    origin: Origin | None = field(default=None, repr=False)
    is_squared: bool = field(default=False, repr=False)

    def source(self) -> Path | np.ndarray:
        """Returns the image's file or array."""
        source = self.array if self.path is None else self.path
        if source is None:
            raise InputError(f"the dataset has labels for {self.name}, but no image of that name")
        return source

    def scene(self, record: Record | None = None) -> Scene:
        """Opens the image, with the bands and stretch of a model's record."""
        settings = (record.bands, record.stretch) if record else ()
        scene = open_scene(self.source(), *settings)
        return squared(scene) if self.is_squared else scene

    def squared(self) -> Sample:
        """Returns the sample as a model sees it: in pixels that are square on the ground."""
        view = None if self.is_squared or self.path is None else squared(self.scene())
        if not isinstance(view, SquaredScene):
            return self
        corners = view.from_source(self.corners)
        xyxy = bounds(view.from_source(self.as_upright().corners))
        boxes = from_corners(corners)
        return replace(self, corners=corners, boxes=boxes, xyxy=xyxy, is_squared=True)

    def read(self) -> np.ndarray:
        """Returns the whole image as 8-bit RGB."""
        return self.scene().read()

    def only(self, rows: np.ndarray) -> Sample:
        """Returns the sample with these of its objects alone."""
        columns = ("corners", "boxes", "xyxy", "labels", "difficult")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def as_upright(self) -> Sample:
        corners = self.xyxy[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
        return replace(self, corners=corners, boxes=from_upright(self.xyxy, "xyxy"))


def tile_count(samples: Sequence[Sample]) -> float:
    """Returns how many training tiles make an epoch of these images."""
    objects = sum(len(sample.labels) for sample in samples)
    return max(len(samples), objects / OBJECTS_PER_TILE)
