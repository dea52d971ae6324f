"""Kinds of image file, their limits, and the scaling and padding that every path shares."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from kerasrdd.errors import InputError

# GDAL reads these in windows, each through the one driver named.
RASTER_DRIVERS = {
    ".tif": "GTiff",
    ".tiff": "GTiff",
    ".jp2": "JP2OpenJPEG",
    ".img": "HFA",
    ".ntf": "NITF",
}
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", *RASTER_DRIVERS)
MAX_PIXELS = 2**30  # OpenCV's own limit for a file; we hold scaled images to it too
MAX_FILE_BYTES = 2**31 - 1
OPENCV_CHANNELS = (1, 3, 4)  # it refuses other counts, or interpolates them coarsely


def by_channels(change: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    """Applies one of OpenCV's functions to an image with any number of channels."""
    if image.ndim < 3 or image.shape[2] in OPENCV_CHANNELS:
        return change(image)
    count = image.shape[2]
    in_fours = count - count % 4
    parts = np.split(image, [*range(0, in_fours, 4), *range(in_fours, count)][1:], axis=2)
    return np.dstack([change(np.ascontiguousarray(part)) for part in parts])


def resize(image: np.ndarray, size: Sequence[int] | None, **options: Any) -> np.ndarray:
    """`cv2.resize`, for any number of channels. `size` is a width and a height."""
    return by_channels(lambda part: cv2.resize(part, size, **options), image)


def warp(image: np.ndarray, matrix: np.ndarray, size: Sequence[int], **options: Any) -> np.ndarray:
    """`cv2.warpAffine`, for any number of channels."""
    return by_channels(lambda part: cv2.warpAffine(part, matrix, size, **options), image)


def scaled_shape(shape: Sequence[int], scale: float, multiple: int = 1) -> tuple[int, int]:
    """Returns the height and width after `scale_image`, then `pad_image`."""
    height, width = (max(round(side * scale), 1) for side in shape[:2])
    return height + -height % multiple, width + -width % multiple


def scale_image(image: np.ndarray, scale: float) -> np.ndarray:
    """Resizes by exactly `scale` along both axes, so that boxes scale by it too."""
    if scale == 1:
        return image
    height, width = image.shape[:2]
    if height * width * scale**2 > MAX_PIXELS:
        raise InputError(f"at scale {scale:g} the image is over the limit of {MAX_PIXELS:,} pixels")
    least = int(np.ceil(1 / scale))
    if min(height, width) < least:
        image = pad_to(image, (max(height, least), max(width, least)))
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return resize(image, None, fx=scale, fy=scale, interpolation=interpolation)


def pad_image(image: np.ndarray, multiple: int) -> np.ndarray:
    """Adds black at the right and bottom until both sides are multiples of `multiple`."""
    return pad_to(image, scaled_shape(image.shape, 1, multiple))


def pad_to(image: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    bottom, right = shape[0] - image.shape[0], shape[1] - image.shape[1]
    if not (bottom or right):
        return image
    margins = (0, bottom, 0, right)
    return by_channels(lambda part: cv2.copyMakeBorder(part, *margins, cv2.BORDER_CONSTANT), image)
