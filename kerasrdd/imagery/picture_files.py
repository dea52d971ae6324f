"""Decodes picture files whole, and reads their headers."""

import struct
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import simplejpeg  # type: ignore[import-untyped]

from kerasrdd.errors import InputError
from kerasrdd.files import file_status, read_bytes
from kerasrdd.imagery.damage import JPEG_START, check_jpeg
from kerasrdd.imagery.images import MAX_FILE_BYTES, MAX_PIXELS
from kerasrdd.imagery.pixels import Block

EXIF_ORIENTATION = 0x0112
TRANSPOSING, THEN_MIRRORED, THEN_UPSIDE_DOWN = (5, 6, 7, 8), (2, 3, 6, 7), (3, 4, 7, 8)
JPEG_COLOURS = {"YCbCr": "RGB", "Gray": "GRAY"}
HEADER_BYTES = 4096
UNREADABLE_HEADER = (SyntaxError, OSError, ValueError, struct.error)


class Header(NamedTuple):
    """What a file says of its pixels as they are stored. `shape` is None if it can't be read."""

    shape: tuple[int, int] | None = None
    orientation: int = 1
    has_alpha: bool = False
    transparent_grey: int | None = None


def decode_image(path: Path, turned: bool = True, alpha_as_band: bool = False) -> Block:
    """Returns a file as grey or RGB at its own depth, by default turned as EXIF says."""
    content = read_bytes(path, MAX_FILE_BYTES)
    if not content:
        raise InputError(f"{path}: the file is empty")
    header = header_of(path)
    if content.startswith(JPEG_START):
        if (image := _sound_jpeg(content)) is not None:
            return Block(_upright(image, header.orientation) if turned else image)
        check_jpeg(content, path)
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    if header.has_alpha:
        flags = cv2.IMREAD_UNCHANGED  # which keeps the alpha band, and ignores EXIF
    elif not turned:
        flags |= cv2.IMREAD_IGNORE_ORIENTATION
    image = _decoded(content, flags, path)
    if header.has_alpha and turned:
        image = _upright(image, header.orientation)
    if image.ndim == 2:
        return Block(image[..., None])
    if image.shape[2] == 4 and alpha_as_band:
        return Block(cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA))
    if image.shape[2] == 4:
        return Block(cv2.cvtColor(image, cv2.COLOR_BGRA2RGB), image[..., 3:] == 0)
    return Block(cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image))


def header_shape(path: Path, turned: bool = True) -> tuple[int, int]:
    """Returns the height and width that `decode_image` would give, without decoding."""
    header = header_of(path)
    # Failing that, decoding says what is wrong with the file.
    height, width = header.shape or decode_image(path).values.shape[:2]
    return (width, height) if turned and header.orientation in TRANSPOSING else (height, width)


def header_of(path: Path) -> Header:
    return _header(path, file_version(path))


def file_version(path: Path) -> tuple[int, ...]:
    status = file_status(path)
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def tiff_orientation(path: Path) -> int:
    """Returns a TIFF's orientation tag, which GDAL doesn't report."""
    from PIL import Image

    exif = Image.Exif()
    with open(path, "rb") as file:
        try:
            exif.load_from_fp(file)
            return exif.get(EXIF_ORIENTATION, 1)
        except UNREADABLE_HEADER:
            return 1


def _sound_jpeg(content: bytes) -> np.ndarray | None:
    """Decodes a plain JPEG of which libjpeg has no complaint, which then needs no other check."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
        if height * width > MAX_PIXELS or colours not in JPEG_COLOURS:
            return None
        return simplejpeg.decode_jpeg(content, JPEG_COLOURS[colours])
    except ValueError, KeyError:  # the latter, for a rare kind of subsampling
        return None


def _decoded(content: bytes, flags: int, path: Path) -> np.ndarray:
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error as error:
        raise InputError(
            f"{path}: damaged, or too large to read whole: the limit is {MAX_PIXELS:,} pixels. "
            "A GeoTIFF is read in windows"
        ) from error
    if image is None:
        raise InputError(f"{path}: not an image that can be read, or cut short")
    return image


def _upright(image: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in TRANSPOSING:
        image = image.swapaxes(0, 1)
    if orientation in THEN_MIRRORED:
        image = image[:, ::-1]
    if orientation in THEN_UPSIDE_DOWN:
        image = image[::-1]
    return np.ascontiguousarray(image)


@lru_cache(maxsize=2**17)  # reading labels, checking them and adapting to them each ask
def _header(path: Path, version: tuple[int, ...]) -> Header:
    with open(path, "rb") as file:
        if shape := _plain_jpeg_shape(file.read(HEADER_BYTES)):
            return Header(shape)
        exif_kind, *kinds = _pillow_kinds()
        for kind in kinds:
            file.seek(0)
            try:
                image = kind(file)
                exif = exif_kind()
                exif.load(image.info.get("exif", b""))
            except UNREADABLE_HEADER:
                continue
            orientation = exif.get(EXIF_ORIENTATION, 1) if "exif" in image.info else 1
            transparent = image.info.get("transparency")
            if image.mode in ("L", "I;16"):
                return Header(image.size[::-1], orientation, transparent_grey=transparent)
            has_alpha = image.mode in ("RGBA", "LA") or transparent is not None
            return Header(image.size[::-1], orientation, has_alpha)
    return Header()


def _plain_jpeg_shape(start: bytes) -> tuple[int, int] | None:
    """Without EXIF, libjpeg reads all that is needed, many times as fast as Pillow."""
    if not start.startswith(JPEG_START) or b"Exif" in start:
        return None
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(start)
    except ValueError, KeyError:  # the header is longer, or unusual
        return None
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
