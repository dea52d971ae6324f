"""Images that are handed over in memory: NumPy arrays, tensors and Pillow's images."""

import sys
from typing import Any

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.imagery.pixels import Block
from kerasrdd.record import Bands

PLAIN_COUNTS = (1, 3, 4)  # grey, RGB and RGBA need no `bands`
FEW_BANDS = 16
LARGEST_NORMALISED = 3  # what a network's preprocessing leaves: 0 to 1, -1 to 1 or standard scores
NUMERIC_MODES = ("L", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")


def as_array(image: Any) -> np.ndarray:
    """Returns an image's array. One of Pillow's looks as its file would: in colour, and turned."""
    pillow = sys.modules.get("PIL.Image")  # if it isn't loaded, this is none of its images
    if pillow is None or not isinstance(image, pillow.Image):
        return np.asanyarray(image)
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode not in NUMERIC_MODES or (image.mode == "RGB" and "transparency" in image.info):
        image = image.convert("RGBA")
    array = np.asarray(image)
    if image.mode == "RGBA":
        return array[..., :3] * (array[..., 3:] > 0)
    return array.astype(np.uint16) if image.mode.startswith("I;16") else array


def bands_last(array: np.ndarray) -> np.ndarray:
    """Returns an image's array as (H, W, bands)."""
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "uifc":
        raise InputError(
            "an image array must be numbers of shape (H, W, 3), (H, W) or (bands, H, W), "
            f"not {array.dtype} of shape {array.shape}"
        )
    if array.ndim == 2:
        return array[..., None]
    return array.transpose(1, 2, 0) if _has_bands_first(array.shape) else array


def array_block(array: np.ndarray, bands: Bands) -> Block:
    """Returns an array as (H, W, bands), with what its mask or its alpha band hides."""
    array = bands_last(array)
    count = array.shape[2]
    if count not in PLAIN_COUNTS and not bands:
        raise InputError(f"an image array has {count} bands; name those to take with bands=")
    values = np.asarray(array)
    values = np.abs(values) if np.iscomplexobj(values) else values
    block = Block(values, np.ma.getmaskarray(array) if np.ma.is_masked(array) else None)
    if count == 4 and not bands and values.dtype == np.uint8 and values[..., 3].max() == 255:
        return block.without(values[..., 3:] == 0)
    return block


def shown_depth(block: Block) -> Block:
    """Makes wide numbers from 0 to 255 into bytes, and leaves other ranges to be stretched."""
    values = block.values
    if values.dtype.kind != "f" and values.dtype.itemsize <= 2:
        return block
    data = block.data()
    low, high = (data.min(), data.max()) if len(data) else (0, 0)
    if low >= 0 and (high == 0 or 1 < high <= 255):
        levels = np.where(block.present(), values, 0)
        return Block(np.round(levels).astype(np.uint8))
    if low >= -LARGEST_NORMALISED and high <= LARGEST_NORMALISED:
        raise InputError(
            f"an image array must hold values from 0 to 255; this one runs from {low:g} to "
            f"{high:g}. Multiply an image from 0 to 1 by 255"
        )
    return block


def _has_bands_first(shape: tuple[int, ...]) -> bool:
    first, middle, last = shape
    if last in PLAIN_COUNTS:
        return False
    if min(first, last) <= FEW_BANDS and max(first, last) > FEW_BANDS:
        return first < last
    if (first == middle) != (middle == last):  # the two equal sides are a square image's
        return middle == last
    if 2 * first <= min(middle, last) or 2 * last <= min(first, middle):
        return first < last
    raise InputError(
        f"can't tell which axis of an image array of shape {shape} holds its bands; "
        "pass it as (H, W, bands), with at most half as many bands as rows or columns"
    )
