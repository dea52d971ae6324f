"""How a model sees its images: the plain record that is saved with it."""

import math
from dataclasses import dataclass

from kerasrdd.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Record:
    """Training, `detect` and evaluation all read this, so that they treat images alike.

    Attributes:
        classes: Class names, in the order of the model's labels.
        scale: The factor that images are resized by before the network sees them.
        tile_size: The side of a training tile, after scaling: about the largest object learned.
        threshold: The lowest score that `detect` and `predict` report by default.
        nms_threshold: The IoU above which the worse of two boxes of a class is dropped.
    """

    classes: tuple[str, ...]
    scale: float = 1.0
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
        if self.tile_size <= 0:
            raise InputError(f"tile_size must be positive, not {self.tile_size}")
        for name in ("threshold", "nms_threshold"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}")


def check_format_version(version: int, source: object) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source}: saved in format {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade kerasrdd"
        )
