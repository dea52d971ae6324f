"""The one rule that makes any bands, of any depth, into 8-bit RGB."""

import cv2
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.record import Bands, Stretch

STRETCH_PERCENTILES = (0.1, 99.9)
MEASURED_VALUES = 2**20


def band_numbers(bands: Bands, count: int, source: object) -> list[int]:
    """Returns the bands to read, counted from one: by default the first three, or the first."""
    if bands and max(bands) > count:
        raise InputError(
            f"{source}: has {count} band(s), so no band {max(bands)}; choose with bands= or --bands"
        )
    return list(bands or ((1, 2, 3) if count >= 3 else (1,)))


def has_data(pixels: np.ndarray) -> np.ndarray:
    """Zero, NaN and infinity are no-data."""
    return np.isfinite(pixels) & (pixels != 0)


def some_values(pixels: np.ndarray) -> np.ndarray:
    """Returns enough of the values that are data to measure a stretch by."""
    values = pixels[has_data(pixels)]
    return values[:: len(values) // MEASURED_VALUES // 6 * 6 + 1]  # a step that visits every band


def measure_stretch(values: np.ndarray) -> Stretch:
    if not len(values):
        return None
    low, high = np.percentile(values, STRETCH_PERCENTILES).tolist()
    return (low, high) if high > low else (low - max(abs(low), 1.0), high)


def to_rgb(pixels: np.ndarray, stretch: Stretch) -> np.ndarray:
    """Returns (H, W, 1 or 3) as 8-bit RGB. Deep pixels spread `stretch` over 0 to 255."""
    if pixels.dtype != np.uint8:
        low, high = stretch or (0, 1)
        gain = 255 / (high - low)
        if pixels.dtype == np.uint16:
            table = ((np.arange(2**16) - low) * gain).clip(0, 255).round().astype(np.uint8)
            table[0] = 0
            pixels = table[pixels]
        else:
            with np.errstate(over="ignore"):
                spread = ((pixels - low) * gain).clip(0, 255).round()
            pixels = np.where(has_data(pixels), spread, 0).astype(np.uint8)
    pixels = np.ascontiguousarray(pixels)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.shape[2] == 1 else pixels
