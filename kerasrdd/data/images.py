"""Decoding, scaling and padding images: the one path that training and prediction share."""

import os
import struct
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import read_bytes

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
EXIF_ORIENTATION, TRANSPOSING = 0x0112, (5, 6, 7, 8)


def decode_image(path: Path) -> np.ndarray:
    """Returns a file as (H, W, 1 or 3) grey or RGB at its own depth, turned as EXIF says."""
    content = read_bytes(path, MAX_FILE_BYTES)
    if not content:
        raise InputError(f"{path}: the file is empty")
    try:
        image = cv2.imdecode(
            np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        )
    except cv2.error as error:
        raise InputError(
            f"{path}: damaged, or too large to read whole: the limit is {MAX_PIXELS:,} pixels. "
            "A GeoTIFF is read in windows"
        ) from error
    if image is None:
        raise InputError(f"{path}: not an image that can be read, or cut short")
    return image[..., None] if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)


def header_shape(path: Path) -> tuple[int, int]:
    """Returns the height and width that `decode_image` would give, without decoding."""
    status = os.stat(path)
    return _header_shape(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=2**17)  # reading labels, checking them and adapting to them each ask
def _header_shape(path: Path, version: tuple[int, ...]) -> tuple[int, int]:
    exif_kind, *kinds = _pillow_kinds()
    with open(path, "rb") as file:
        for kind in kinds:
            file.seek(0)
            try:
                header = kind(file)
                exif = exif_kind()
                exif.load(header.info.get("exif", b""))
            except (SyntaxError, OSError, ValueError, struct.error):
                continue
            turned = "exif" in header.info and exif.get(EXIF_ORIENTATION) in TRANSPOSING
            return header.size if turned else header.size[::-1]
    height, width, _ = decode_image(path).shape  # which says what is wrong with the file
    return height, width


@cache
def _pillow_kinds() -> list[Any]:
    # Not Image.open, which refuses sizes that are usual for aerial images.
    from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

    return [
        Image.Exif,
        JpegImagePlugin.JpegImageFile,
        PngImagePlugin.PngImageFile,
        BmpImagePlugin.BmpImageFile,
        WebPImagePlugin.WebPImageFile,
    ]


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
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=interpolation)


def pad_image(image: np.ndarray, multiple: int) -> np.ndarray:
    """Adds black at the right and bottom until both sides are multiples of `multiple`."""
    return pad_to(image, scaled_shape(image.shape, 1, multiple))


def pad_to(image: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    bottom, right = shape[0] - image.shape[0], shape[1] - image.shape[1]
    if not (bottom or right):
        return image
    return cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT)
