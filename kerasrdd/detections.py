"""What a detector found in one image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from kerasrdd.boxes.convert import as_boxes, canonical, to_corners, to_xyxy
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.files import PathLike
from kerasrdd.imagery.georeference import Georeference
from kerasrdd.imagery.ground import mapped_boxes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Source(Protocol):
    """An image's file, which can be read again."""

    @property
    def lossy(self) -> bool:
        """Whether its compression may have changed its pixels."""

    def read(self, rows: slice, cols: slice) -> np.ndarray:
        """Returns a part of it as 8-bit RGB, at full resolution."""


@dataclass(eq=False)
class Detections(ScoredBoxes):
    """Boxes with their scores and classes. Index it with a mask, a slice or indices.

    Attributes:
        boxes: (N, 5) `cx, cy, w, h, angle` in pixels of the source image, whose origin is the
            top-left corner of its first pixel. The angle is in radians, clockwise on screen,
            within [-pi/4, pi/4).
        scores: (N,) confidence from 0 to 1.
        labels: (N,) indices into `classes`.
        classes: Every class name that the model knows.
        path: The image's file, if it had one.
        image: The RGB image to draw on, perhaps reduced, or a function that reads it.
        shape: The source image's height and width.
        georeference: Where its pixels lie on the Earth, if its file says.
        source: Reads parts of the image's file, if it had one.
        scales: The factors that the image was searched at.
        extra: Further columns by name, indexed along with the boxes.
    """

    classes: Sequence[str]
    path: Path | None = None
    image: np.ndarray | Callable[[], np.ndarray] | None = field(default=None, repr=False)
    shape: tuple[int, int] | None = field(default=None, repr=False)
    georeference: Georeference | None = field(default=None, repr=False)
    source: Source | None = field(default=None, repr=False)
    scales: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        self.boxes = canonical(as_boxes(self.boxes))
        self.scores = np.asarray(self.scores, np.float64)
        self.labels = np.asarray(self.labels, np.int64)
        if not self.scores.shape == self.labels.shape == (len(self),):
            raise ValueError(
                f"{len(self)} boxes need one score and label each; "
                f"got shapes {self.scores.shape} and {self.labels.shape}"
            )
        if ((self.labels < 0) | (self.labels >= len(self.classes))).any():
            raise ValueError(f"labels must be from 0 to {len(self.classes) - 1}: {self.labels}")

    @property
    def names(self) -> list[str]:
        """Each box's class name."""
        return [self.classes[label] for label in self.labels]

    @property
    def corners(self) -> np.ndarray:
        """(N, 4, 2) corners, clockwise on screen."""
        return to_corners(self.boxes)

    @property
    def footprints(self) -> np.ndarray:
        """(N, 4, 2) the pixels at the corners of each object's rectangle on the ground.

        These are `corners`, unless the image's pixels aren't square on the ground. Then they are
        parallelograms, and each of `boxes` has the same centre, area and spread as its own.
        """
        squaring = self.georeference.squaring if self.georeference else None
        if squaring is None:
            return self.corners
        return to_corners(mapped_boxes(self.boxes, squaring)) @ np.linalg.inv(squaring).T

    @property
    def xyxy(self) -> np.ndarray:
        """(N, 4) upright envelopes: left, top, right, bottom."""
        return to_xyxy(self.boxes)

    def to_dict(self) -> dict[str, Any]:
        """Returns plain data, as `kerasrdd detect --json` prints it."""
        numbers = (a.tolist() for a in (self.scores, self.boxes, self.corners))
        return {
            "image": None if self.path is None else str(self.path),
            "scales": list(self.scales),
            "detections": [
                {"class": name, "score": score, "box": box, "corners": corners}
                for name, score, box, corners in zip(self.names, *numbers, strict=True)
            ],
        }

    def captions(self) -> list[str]:
        return [f"{name} {score:.2f}" for name, score in zip(self.names, self.scores, strict=True)]

    def draw(self, image: np.ndarray | None = None) -> np.ndarray:
        """Returns an RGB copy of `image`, by default the source, with the boxes drawn on it."""
        from kerasrdd.drawing.boxes import draw_boxes

        zoom = 1.0
        if image is None:
            image = self.image() if callable(self.image) else self.image
            if image is not None and self.shape is not None:
                zoom = max(image.shape[:2]) / max(self.shape)
        if image is None:
            raise ValueError("these detections have no source image: pass one")
        return draw_boxes(image, self.footprints * zoom, self.labels, self.captions())

    def plot(self, image: np.ndarray | None = None, ax: "Axes | None" = None) -> "Axes":
        """Shows `draw(image)` on Matplotlib axes, new ones by default, and returns them."""
        picture = self.draw(image)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=(10, 10), layout="tight").add_subplot()
        height, width = self.shape if image is None and self.shape else picture.shape[:2]
        ax.imshow(picture, extent=(0, width, height, 0))
        ax.set_axis_off()
        return ax

    def save(self, path: PathLike, format: str | None = None, *, overwrite: bool = False) -> None:
        """Writes a picture (.jpg, .png) or results (.geojson, .csv, .json, .jsonl, .coco.json).

        With the `format` "yolo" or "dota", `path` is a folder. A file that kerasrdd didn't write,
        or that has been changed since, is replaced only with `overwrite`.
        """
        from kerasrdd.outputs import save_detections

        save_detections(self, path, format, overwrite=overwrite)
