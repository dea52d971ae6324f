"""Scored boxes with their class names and their image: what is drawn, written and converted."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from kerasrdd.boxes.convert import as_boxes, canonical, to_corners, to_xyxy
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.imagery.georeference import Georeference
from kerasrdd.imagery.ground import mapped_boxes
from kerasrdd.imagery.scene import Scene

TRACK = "track"  # the extra column that holds a tracked object's id


class Source(Protocol):
    """An image's file, which can be read again."""

    @property
    def lossy(self) -> bool:
        """Whether its compression may have changed its pixels."""

    def open(self) -> Scene:
        """Returns it as a scene that reads as 8-bit RGB."""

    def read(self, rows: slice, cols: slice) -> np.ndarray:
        """Returns a part of it as 8-bit RGB, at full resolution."""


class Names(list[str]):
    """A list of class names. Compared with one name, it gives a mask, as an array would.

    Example:
        >>> Names(["ship", "car"]) == "ship"
        array([ True, False])
    """

    def __eq__(self, other: object) -> Any:
        if isinstance(other, str):
            return np.array([name == other for name in self], bool)
        return super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return ~(self == other) if isinstance(other, str) else super().__ne__(other)


@dataclass(eq=False, repr=False)
class ImageBoxes(ScoredBoxes):
    """The data of `Detections`, which describes each field."""

    classes: Sequence[str]
    path: Path | None = None
    image: np.ndarray | Callable[[], np.ndarray] | None = None
    shape: tuple[int, int] | None = None
    georeference: Georeference | None = None
    source: Source | None = None
    scales: tuple[float, ...] = ()
    frame: int | None = field(default=None, kw_only=True)
    time: float | None = field(default=None, kw_only=True)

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
    def names(self) -> Names:
        """Each box's class name, as a list. `found.names == "ship"` is a mask."""
        return Names(self.classes[label] for label in self.labels)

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

    def counts(self) -> dict[str, int]:
        """Returns how many boxes each class has, commonest first.

        Example:
            >>> found.counts()
            {'ship': 212, 'harbor': 5}
        """
        return dict(Counter(self.names).most_common())

    def captions(self) -> list[str]:
        """Returns each box's class and score, or its class and id if it is tracked."""
        if TRACK in self.extra:
            details = [f"#{track}" for track in self.extra[TRACK]]
        else:
            details = [f"{score:.2f}" for score in self.scores]
        return [f"{name} {detail}" for name, detail in zip(self.names, details, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        """Returns plain data, as `kerasrdd detect --json` prints it."""
        columns = {
            "class": self.names,
            "score": self.scores.tolist(),
            "box": self.boxes.tolist(),
            "corners": self.corners.tolist(),
        }
        columns |= {name: np.asarray(column).tolist() for name, column in self.extra.items()}
        rows = zip(*columns.values(), strict=True)
        return {
            "image": None if self.path is None else str(self.path),
            **({} if self.frame is None else {"frame": self.frame, "time": self.time}),
            "scales": list(self.scales),
            "detections": [dict(zip(columns, row, strict=True)) for row in rows],
        }
