"""Draws boxes on an image."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import write_atomically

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
)
MOST_CAPTIONS = 60  # more would hide the objects
SUBPIXEL_BITS = 4
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_boxes(
    image: np.ndarray, corners: np.ndarray, labels: np.ndarray, captions: Sequence[str]
) -> np.ndarray:
    """Returns a copy of an RGB image with outlines (N, 4, 2), coloured by label."""
    picture = np.array(image, np.uint8, order="C")
    zoom = max(1.0, max(picture.shape[:2]) / 1200)
    colours = [COLOURS[label % len(COLOURS)] for label in labels]
    # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
    outlines = np.round((corners - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32, order="C")
    for outline, colour in zip(outlines, colours, strict=True):
        cv2.polylines(picture, [outline], True, colour, round(2 * zoom), cv2.LINE_AA, SUBPIXEL_BITS)
    if len(captions) <= MOST_CAPTIONS:
        for points, colour, caption in zip(corners, colours, captions, strict=True):
            (w, h), descent = cv2.getTextSize(caption, FONT, 0.4 * zoom, 1)
            x, y = points[points[:, 1].argmin()]
            x = int(max(0, min(x - w / 2, picture.shape[1] - w)))
            y = int(max(h, y - descent - 2))
            cv2.rectangle(picture, (x, y - h), (x + w, y + descent), colour, cv2.FILLED)
            cv2.putText(picture, caption, (x, y), FONT, 0.4 * zoom, (0, 0, 0), 1, cv2.LINE_AA)
    return picture


def encode_picture(path: Path, picture: np.ndarray) -> bytes:
    """Returns an RGB picture in the format that the path's ending names."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{path}: a picture's name must end in {', '.join(PICTURE_SUFFIXES)}")
    _, encoded = cv2.imencode(path.suffix.lower(), cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    return encoded.tobytes()


def write_picture(path: Path, picture: np.ndarray) -> None:
    write_atomically(path, encode_picture(path, picture))
