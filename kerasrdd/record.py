"""How a model sees its images: the plain record that is saved with it."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerasrdd.errors import InputError

FORMAT_VERSION = 3
Scale = float | Sequence[float] | None  # what overrides a record's scale: one factor, or several
Bands = Sequence[int] | None
Range = tuple[float, float]  # the values that become 0 and 255
Stretch = Range | tuple[Range, ...] | None  # one for all bands, or one for each
RGB = 3
MOST_BANDS = 1024
LARGEST_GROUND_FACTOR = 8
MOST_HALVINGS = 4
LARGEST_SCALE = 2.0  # that is ever chosen for the user
TWIN_IOU = 0.7  # a ship in its harbour, or a pitch in its running track, overlaps less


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
        metres_per_pixel: The ground resolution that `scale` is for, where it is known. A
            georeferenced image of another resolution is resized to match.
        bands: The bands to read, counted from one. The first three are red, green and blue;
            of fewer, the first is grey.
        stretch: The values of 16-bit or float pixels that become 0 and 255: one pair, or where
            `channels` is not 3, a pair for each band. Without it, each scene is stretched by
            its own values.
        halvings: How many times an image is halved and searched again, for objects that are too
            large for a tile at `scale`.
        finds_scale: Whether `detect` works out from each image which scales to search it at.
        channels: The depth of the network's input: 3 for colour or grey, or else the number
            of `bands`.

    Example:
        >>> model.record = dataclasses.replace(model.record, threshold=0.5)
    """

    classes: tuple[str, ...]
    scale: float = 1.0
    long_side: int | None = None
    tile_size: int = 320
    threshold: float = 0.3
    nms_threshold: float = 0.3
    metres_per_pixel: float | None = None
    bands: Bands = None
    stretch: Stretch = None
    halvings: int = 0
    finds_scale: bool = False
    channels: int = RGB

    def __post_init__(self) -> None:
        names = () if isinstance(self.classes, str | int) else tuple(self.classes)
        if not names or not all(isinstance(n, str) for n in names) or len(set(names)) < len(names):
            raise InputError(f"classes must be a list of different names, not {self.classes!r}")
        object.__setattr__(self, "classes", tuple(map(str, names)))
        if not (math.isfinite(self.scale) and self.scale > 0):
            raise InputError(f"scale must be a positive number, not {self.scale}")
        if self.halvings not in range(MOST_HALVINGS + 1):
            raise InputError(f"halvings must be from 0 to {MOST_HALVINGS}, not {self.halvings}")
        if self.tile_size <= 0 or (self.long_side is not None and self.long_side <= 0):
            raise InputError("tile_size and long_side must be positive")
        for name in ("threshold", "nms_threshold"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}")
        if self.metres_per_pixel is not None and not 0 < self.metres_per_pixel < math.inf:
            raise InputError(f"metres_per_pixel must be above zero, not {self.metres_per_pixel}")
        object.__setattr__(self, "bands", _checked_bands(self.bands, self.channels))
        object.__setattr__(self, "stretch", _checked_stretch(self.stretch, self.channels))

    @classmethod
    def of(cls, classes: Iterable[str], **settings: Any) -> Record:
        return cls(classes, **settings)  # type: ignore[arg-type]

    @property
    def twin_threshold(self) -> float:
        """The IoU above which two boxes are one object, whatever their classes."""
        return max(self.nms_threshold, TWIN_IOU)

    def with_bands(self, bands: Bands) -> Record:
        """Returns the record of a model that takes these bands, with no stretch as yet."""
        return replace(self, bands=bands, channels=channels_of(bands), stretch=None)

    def at_scale(self, scale: float) -> Record:
        """Returns a record that resizes every image by this one factor."""
        fixed = replace(self, long_side=None, metres_per_pixel=None, halvings=0, finds_scale=False)
        return replace(fixed, scale=scale)

    def scale_for(self, shape: Sequence[int], metres_per_pixel: float | None = None) -> float:
        """Returns the factor that an image of this height and width is resized by."""
        if self.long_side:
            return self.long_side / max(shape[:2])
        if not (metres_per_pixel and self.metres_per_pixel):
            return self.scale
        factor = metres_per_pixel / self.metres_per_pixel
        if factor > LARGEST_GROUND_FACTOR * (LARGEST_SCALE if self.finds_scale else 1):
            raise InputError(
                f"its pixels of {metres_per_pixel:.3g} m are too coarse for a model trained at "
                f"{self.metres_per_pixel:.3g} m; to search it anyway, set the scale"
            )
        if self.finds_scale:
            # It knows a wide range of sizes, so half an octave is near enough.
            return min(self.scale * 2 ** (round(2 * math.log2(factor)) / 2), LARGEST_SCALE)
        return self.scale * float(f"{factor:.2g}")  # so that alike scenes share one scale


def channels_of(bands: Bands) -> int:
    """Returns the depth of the pixels that these bands give. One band is repeated as grey."""
    return RGB if bands is None or len(bands) < 2 else len(bands)


def band_ranges(stretch: Stretch, count: int) -> list[Range | None]:
    """Returns the stretch of each of so many bands."""
    if stretch is None:
        return [None] * count
    return [(low, high) for low, high in np.broadcast_to(stretch, (count, 2)).tolist()]


def _checked_bands(bands: Bands, channels: int) -> Bands:
    if channels not in range(2, MOST_BANDS + 1):
        raise InputError(f"a model takes from 2 to {MOST_BANDS} channels, not {channels}")
    if bands is None:
        return None if channels == RGB else tuple(range(1, channels + 1))
    numbers = tuple(map(operator.index, bands))
    if not numbers or min(numbers) < 1:
        raise InputError(f"bands must be numbers from 1 up, not {numbers}")
    if channels_of(numbers) != channels:
        wanted = "one or three" if channels == RGB else channels
        raise InputError(
            f"this model takes {wanted} bands, not {numbers}; "
            "to change that, adapt or train it with those bands"
        )
    return numbers


def _checked_stretch(stretch: Stretch, channels: int) -> Stretch:
    if stretch is None:
        return None
    values = np.array(stretch, float)
    shapes = [(2,)] if channels == RGB else [(2,), (channels, 2)]
    widths = np.diff(values) if values.shape in shapes else np.zeros(1)
    if not (np.isfinite(widths) & (widths > 0)).all():
        each = "" if channels == RGB else f", or such a pair for each of {channels} bands"
        raise InputError(f"stretch must be a low and a high value{each}, not {stretch}")
    return tuple(map(tuple, values.tolist())) if values.ndim == 2 else tuple(values.tolist())


def check_format_version(version: int, source: object) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source}: saved in format {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade kerasrdd"
        )
