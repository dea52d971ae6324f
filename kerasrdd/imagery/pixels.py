"""The one rule that makes any bands, of any depth, into 8-bit pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.record import RGB, Bands, Range

STRETCH_PERCENTILES = (0.1, 99.9)
MEASURED_VALUES = 2**20
MOST_TRANSLUCENT = 0.05  # of an alpha band: the soft edges of what it hides


class Block(NamedTuple):
    """A rectangle of an image, at the image's own depth.

    Attributes:
        values: (H, W, bands).
        missing: Which values are no-data, as (H, W, 1) or like `values`; None if all are data.
    """

    values: np.ndarray
    missing: np.ndarray | None = None

    def cut(self, rows: slice, cols: slice) -> Block:
        missing = None if self.missing is None else self.missing[rows, cols]
        return Block(self.values[rows, cols], missing)

    def of_bands(self, indices: slice | list[int]) -> Block:
        missing = self.missing
        if missing is not None and missing.shape[2] > 1:
            missing = missing[..., indices]
        return Block(self.values[..., indices], missing)

    def without(self, missing: np.ndarray) -> Block:
        """Returns the block with more of it marked as no-data."""
        return Block(self.values, missing if self.missing is None else self.missing | missing)

    def present(self) -> np.ndarray:
        """Returns which values are data. NaN and infinity never are."""
        finite = np.isfinite(self.values)
        return finite if self.missing is None else finite & ~self.missing

    def data(self) -> np.ndarray:
        return self.values[self.present()]


def band_numbers(bands: Bands, count: int, source: object) -> list[int]:
    """Returns the bands to read, counted from one: by default the first three, or the first."""
    if bands and max(bands) > count:
        raise InputError(
            f"{source}: has {count} band(s), so no band {max(bands)}; choose with bands= or --bands"
        )
    return list(bands or ((1, 2, 3) if count >= 3 else (1,)))


def is_transparency(band: np.ndarray) -> bool:
    """Whether a band that may be alpha is so: mostly opaque, and otherwise clear.

    The mark alone can't tell: GDAL gives it to the fourth of any four 8-bit bands by default.
    """
    if band.dtype.kind != "u":
        return False
    opaque = np.mean(band == np.iinfo(band.dtype).max)
    translucent = np.mean(band > 0) - opaque
    return bool(opaque > 0.25 and translucent < MOST_TRANSLUCENT * opaque)


def alpha_refusal(source: object, number: int) -> InputError:
    return InputError(
        f"{source}: its band {number} is transparency, not data; choose with bands= or --bands"
    )


def some_values(blocks: list[Block]) -> np.ndarray:
    """Returns enough of the values that are data to measure a stretch by."""
    if not blocks:
        return np.zeros(0)
    values = np.concatenate([block.data() for block in blocks])
    step = len(values) // MEASURED_VALUES // 6 * 6 + 1  # one that visits every band
    return values[::step].astype(np.float64)


def measure_stretch(values: np.ndarray) -> Range | None:
    if not len(values):
        return None
    low, high = np.percentile(values, STRETCH_PERCENTILES).tolist()
    return (low, high) if high > low else (low - max(abs(low), 1.0), high)


def to_bytes(block: Block, stretch: Range | None) -> np.ndarray:
    """Returns 8-bit pixels with black for no-data. Deep values spread `stretch` over 0 to 255."""
    pixels = block.values
    if pixels.dtype == np.uint16:
        pixels = _spread(np.arange(2**16), stretch)[pixels]
    elif pixels.dtype != np.uint8:
        pixels = _spread(pixels, stretch)
    if block.missing is not None:
        pixels = pixels * ~block.missing
    return np.ascontiguousarray(pixels)


def colours_of(pixels: np.ndarray) -> np.ndarray:
    """Returns RGB: the first three channels, or of fewer the first, as grey."""
    if pixels.shape[2] < RGB:
        return cv2.cvtColor(pixels[..., 0], cv2.COLOR_GRAY2RGB)
    return pixels if pixels.shape[2] == RGB else np.ascontiguousarray(pixels[..., :RGB])


def _spread(values: np.ndarray, stretch: Range | None) -> np.ndarray:
    low, high = stretch or (0.0, 1.0)
    values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    with np.errstate(over="ignore"):
        levels = (values - low) * (255 / (high - low))
    return np.where(np.isfinite(values), levels.clip(0, 255).round(), 0).astype(np.uint8)
