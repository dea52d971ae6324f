"""How a model sees its images: the plain record that is saved with it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from kerasrdd.errors import InputError

FORMAT_VERSION = 1
Scale = float | Sequence[float] | None  # what overrides a record's scale: one factor, or several


@dataclass(frozen=True)
class Record:
    """Training, `detect` and evaluation all read this, so that they treat images alike.

    Attributes:
        classes: Class names, in the order of the model's labels.
        scale: The factor that images are resized by before the network sees them.
        long_side: For photographs, the length that each image's longer side is resized to, in
            place of `scale`, which is then only the factor of a typical training image.
        tile_size: The side of a training tile, after scaling: about the largest object learned.
        threshold: The lowest score that `detect` and `predict` report by default.
        nms_threshold: The IoU above which the worse of two boxes of a class is dropped.
    """

    classes: tuple[str, ...]
    scale: float = 1.0
    long_side: int | None = None
    tile_size: int = 320
    threshold: float = 0.3
    nms_threshold: float = 0.3

    def __post_init__(self) -> None:
        names = () if isinstance(self.classes, str | int) else tuple(self.classes)
        if not names or not all(isinstance(n, str) for n in names) or len(set(names)) < len(names):
            raise InputError(f"classes must be a list of different names, not {self.classes!r}")
        object.__setattr__(self, "classes", tuple(map(str, names)))
        if not (math.isfinite(self.scale) and self.scale > 0):
            raise InputError(f"scale must be a positive number, not {self.scale}")
        if self.tile_size <= 0 or (self.long_side is not None and self.long_side <= 0):
            raise InputError("tile_size and long_side must be positive")
        for name in ("threshold", "nms_threshold"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}")

    @classmethod
    def of(cls, classes: Iterable[str], **settings: Any) -> "Record":
        return cls(classes, **settings)  # type: ignore[arg-type]

    def scale_for(self, shape: Sequence[int]) -> float:
        """Returns the factor that an image of this height and width is resized by."""
        return self.long_side / max(shape[:2]) if self.long_side else self.scale


def check_format_version(version: int, source: object) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source}: saved in format {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade kerasrdd"
        )
