"""Draws boxes on an image."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from kerasrdd.drawing.captions import draw_captions
from kerasrdd.errors import InputError
from kerasrdd.files import write_atomically

Colour = tuple[int, ...]  # red, green and blue, from 0 to 255

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")
COLOURS = (
    (255, 214, 10),
    (0, 229, 255),
    (255, 105, 180),
    (118, 255, 3),
    (255, 145, 0),
    (179, 157, 255),
    (255, 99, 88),
    (100, 255, 218),
    (68, 138, 255),
    (255, 255, 255),
    (224, 64, 251),
    (0, 200, 83),
    (255, 204, 170),
    (190, 190, 0),
    (0, 170, 180),
    (200, 140, 90),
)
PLAIN_SIDE = 1200  # pixels; lines and letters grow with a larger picture
LINES_ACROSS = 10  # a narrower object gets a thinner line, so that it still shows
SUBPIXEL_BITS = 4
FONT = cv2.FONT_HERSHEY_SIMPLEX


def colours_for(numbers: np.ndarray) -> list[Colour]:
    return [COLOURS[number % len(COLOURS)] for number in numbers]


def draw_boxes(
    image: np.ndarray,
    corners: np.ndarray,
    labels: np.ndarray,
    captions: Sequence[str],
    *,
    line_width: int | None = None,
    colours: Sequence[Colour] | None = None,
    every_caption: bool = False,
) -> np.ndarray:
    """Returns a copy of an RGB image with outlines (N, 4, 2), the first on top.

    Args:
        captions: One for each outline, or none. Without `every_caption`, one that would hide a
            small object or an earlier caption is left out.
        colours: One for each outline, in place of its label's.
    """
    picture = np.array(image, np.uint8, order="C")
    zoom = max(1.0, max(picture.shape[:2]) / PLAIN_SIDE)
    colours = colours_for(labels) if colours is None else colours
    widths = [line_width] * len(corners) if line_width else _line_widths(corners, zoom)
    # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
    outlines = np.round((corners - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32, order="C")
    for outline, colour, width in reversed(list(zip(outlines, colours, widths, strict=True))):
        cv2.polylines(picture, [outline], True, colour, width, cv2.LINE_AA, SUBPIXEL_BITS)
    if len(captions):
        draw_captions(picture, corners, captions, colours, (FONT, 0.4 * zoom), every_caption)
    return picture


def _line_widths(corners: np.ndarray, zoom: float) -> list[int]:
    narrow_sides = np.linalg.norm(corners[:, :2] - corners[:, 1:3], axis=2).min(axis=1)
    return np.clip(narrow_sides // LINES_ACROSS, 1, round(2 * zoom)).astype(int).tolist()


def encode_picture(path: Path, picture: np.ndarray) -> bytes:
    """Returns an RGB picture in the format that the path's ending names."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{path}: a picture's name must end in {', '.join(PICTURE_SUFFIXES)}")
    return _encoded(picture, path.suffix.lower())


def encode_png(picture: np.ndarray) -> bytes:
    return _encoded(picture, ".png")


def _encoded(picture: np.ndarray, suffix: str) -> bytes:
    _, encoded = cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    return encoded.tobytes()


def write_picture(path: Path, picture: np.ndarray) -> None:
    write_atomically(path, encode_picture(path, picture))
