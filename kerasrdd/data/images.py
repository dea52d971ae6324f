"""Reading, scaling and padding images: the one path that training and prediction share."""

import os
from pathlib import Path

import cv2
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import read_bytes

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
MAX_PIXELS = 2**30  # OpenCV's own limit for a file; we hold scaled images to it too
MAX_FILE_BYTES = 2**31 - 1
STRETCH_PERCENTILES = (0.1, 99.9)


def read_image(path: Path) -> np.ndarray:
    """Returns a file as (H, W, 3) 8-bit RGB, turned as its EXIF data says."""
    content = read_bytes(path, MAX_FILE_BYTES)
    if not content:
        raise InputError(f"{path}: the file is empty")
    try:
        image = cv2.imdecode(
            np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        )
    except cv2.error as error:
        raise InputError(f"{path}: damaged, or over the limit of {MAX_PIXELS:,} pixels") from error
    if image is None:
        raise InputError(f"{path}: not an image that can be read, or cut short")
    if image.dtype != np.uint8:
        image = _stretch(image)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)


def as_rgb(array: np.ndarray) -> np.ndarray:
    """Returns a grey, RGB or RGBA array as (H, W, 3) 8-bit RGB."""
    image = np.atleast_3d(array)
    if array.ndim not in (2, 3) or image.shape[2] not in (1, 3, 4) or not image.size:
        raise InputError(f"an image array must have shape (H, W, 3) or (H, W), not {array.shape}")
    image = image.repeat(3, axis=2) if image.shape[2] == 1 else image[..., :3]
    if image.dtype == np.uint8:
        return np.ascontiguousarray(image)
    if image.dtype.itemsize == 2 and image.dtype.kind in "iu":
        return _stretch(image)
    low, high = image.min(), image.max()
    if not (low >= 0 and (high == 0 or 1 < high <= 255)):
        raise InputError(
            f"an image array must hold values from 0 to 255; this one runs from {low:g} to "
            f"{high:g}. Multiply an image from 0 to 1 by 255"
        )
    return np.ascontiguousarray(np.round(image), np.uint8)


def _stretch(image: np.ndarray) -> np.ndarray:
    """Spreads deep pixels over 0 to 255. Zero, NaN and infinity are no-data, and come out black."""
    valid = np.isfinite(image) & (image != 0)
    if not valid.any():
        return np.zeros(image.shape, np.uint8)
    low, high = np.percentile(image[valid], STRETCH_PERCENTILES)
    spread = (image.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low or 1))
    return np.where(valid, spread.clip(0, 255).round(), 0).astype(np.uint8)


def scale_image(image: np.ndarray, scale: float) -> np.ndarray:
    """Resizes by exactly `scale` along both axes, so that boxes scale by it too."""
    if scale == 1:
        return image
    height, width = image.shape[:2]
    if height * width * scale**2 > MAX_PIXELS:
        raise InputError(f"at scale {scale:g} the image is over the limit of {MAX_PIXELS:,} pixels")
    if min(height, width) * scale < 1:
        image = pad_image(image, int(np.ceil(1 / scale)))
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=interpolation)


def pad_image(image: np.ndarray, multiple: int) -> np.ndarray:
    """Adds black at the right and bottom until both sides are multiples of `multiple`."""
    bottom, right = (-side % multiple for side in image.shape[:2])
    if not (bottom or right):
        return image
    return cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT)


def list_files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Returns the files of these kinds in and below `folder`, sorted, without hidden ones."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [
            Path(parent, name)
            for name in names
            if name.lower().endswith(suffixes) and not name.startswith(".")
        ]
    return sorted(found)
