"""One labelled image."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from kerasrdd.boxes import from_upright
from kerasrdd.data.opening import open_scene
from kerasrdd.data.scene import Scene
from kerasrdd.errors import InputError
from kerasrdd.record import Record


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
    """

    name: str
    path: Path | None
    corners: np.ndarray
    boxes: np.ndarray
    xyxy: np.ndarray
    labels: np.ndarray
    difficult: np.ndarray
    array: np.ndarray | None = field(default=None, repr=False)

    def source(self) -> Path | np.ndarray:
        """Returns the image's file or array."""
        source = self.array if self.path is None else self.path
        if source is None:
            raise InputError(f"the dataset has labels for {self.name}, but no image of that name")
        return source

    def scene(self, record: Record | None = None) -> Scene:
        """Opens the image, with the bands and stretch of a model's record."""
        if record is None:
            return open_scene(self.source())
        return open_scene(self.source(), record.bands, record.stretch)

    def read(self) -> np.ndarray:
        """Returns the whole image as 8-bit RGB."""
        return self.scene().read()

    def as_upright(self) -> "Sample":
        corners = self.xyxy[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
        return replace(self, corners=corners, boxes=from_upright(self.xyxy, "xyxy"))
