"""What every label reader returns, and the parsing that they share."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from kerasrdd.errors import InputError

MAX_COORDINATE = 1e9
# What reading a label of the wrong shape may raise.
LABEL_ERRORS = (InputError, KeyError, TypeError, AttributeError, IndexError, ValueError)


class LabelledObject(NamedTuple):
    """An object as a label file gives it."""

    name: str
    corners: Sequence[float]  # x1, y1, ... x4, y4
    difficult: bool = False
    xyxy: Sequence[float] | None = None  # where the corners' envelope would be too loose
    score: float | None = None  # a model's confidence
    area: float | None = None  # as the file states it

    def envelope(self) -> Sequence[float]:
        """Returns the upright box around the object: left, top, right, bottom."""
        xs, ys = self.corners[::2], self.corners[1::2]
        return (min(xs), min(ys), max(xs), max(ys)) if self.xyxy is None else self.xyxy


def parse_number(text: Any, where: str) -> float:
    """Returns a label file's number, or raises an error that starts with `where`."""
    try:
        number = math.nan if isinstance(text, bool) else float(text)
    except ValueError, TypeError, OverflowError:
        number = math.nan
    if not abs(number) <= MAX_COORDINATE:
        found = "" if text is None else str(text).strip()[:40]
        raise InputError(f"{where}: expected a number, found {found!r}")
    return number


def parse_numbers(texts: Sequence[Any], where: str) -> list[float]:
    try:
        numbers = list(map(float, texts))
        if sum(map(abs, numbers)) <= MAX_COORDINATE:
            return numbers
    except ValueError, TypeError, OverflowError:
        pass
    return [parse_number(text, where) for text in texts]


def parse_name(value: Any, where: str) -> str:
    """Names that look alike are one: accents are composed, and any space is a plain one."""
    if not isinstance(value, str):
        # A GIS may keep class numbers in a column of reals.
        is_whole = isinstance(value, int) or (isinstance(value, float) and value.is_integer())
        value = str(int(value)) if is_whole else ""
    name = _tidy(value)
    if not name:
        raise InputError(f"{where}: needs a class name")
    return name


@lru_cache(maxsize=4096)
def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


@contextmanager
def fields_of(where: object) -> Iterator[None]:
    """Reports JSON of the wrong shape as the user's mistake."""
    try:
        yield
    except LABEL_ERRORS as error:
        raise as_input_error(error, where) from error


def as_input_error(error: Exception, where: object) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, KeyError):
        return InputError(f"{where}: {error} is missing, or is an unknown id")
    return InputError(f"{where}: not laid out as this format's files are: {error}")


def upright_corners(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right, top, right, bottom, left, bottom]


def box_corners(box: Sequence[float], where: str) -> list[float]:
    """Like `to_corners` for one box, without NumPy's cost for each call."""
    cx, cy, w, h, angle = box
    if min(w, h) < 0:
        raise InputError(f"{where}: a negative width or height")
    centre, turn = complex(cx, cy), complex(math.cos(angle), math.sin(angle)) / 2
    points = (centre + complex(x, y) * turn for x, y in ((-w, -h), (w, -h), (w, h), (-w, h)))
    return [value for point in points for value in (point.real, point.imag)]


def turned_corners(xyxy: Sequence[float], degrees: float, where: str) -> list[float]:
    """Returns the corners of an upright box once it is turned clockwise about its centre."""
    left, top, right, bottom = xyxy
    box = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
    return box_corners([*box, math.radians(degrees)], where)


def outlined(name: str, outline: Sequence[float], where: str) -> LabelledObject:
    """Returns a polygon's object: itself if it has four corners, or its smallest rectangle."""
    if len(outline) < 6 or len(outline) % 2:
        raise InputError(f"{where}: a polygon needs an x and a y for three points or more")
    if len(outline) == 10 and outline[:2] == outline[-2:]:
        outline = outline[:-2]
    if len(outline) == 8:
        return LabelledObject(name, outline)
    points = np.reshape(outline, (-1, 2))
    low, high = points.min(axis=0), points.max(axis=0)
    # OpenCV works in single precision, so it is given small numbers.
    corners = cv2.boxPoints(cv2.minAreaRect((points - low).astype(np.float32))) + low
    return LabelledObject(name, corners.ravel().tolist(), xyxy=[*low, *high])


def as_quadrilaterals(corners: Sequence[Sequence[float]] | np.ndarray) -> np.ndarray:
    """Returns rows of eight numbers as (N, 4, 2), with crossed (bow-tie) orders undone."""
    points = np.array(corners, np.float64).reshape(-1, 4, 2)
    for reorder in ([0, 1, 3, 2], [0, 3, 1, 2]):  # in turn, these reach the two other orders
        edges = points[:, [1, 2, 3, 0]] - points
        following = edges[:, [1, 2, 3, 0]]
        turns = edges[..., 0] * following[..., 1] - edges[..., 1] * following[..., 0]
        crossed = ((turns > 0).sum(axis=1) == 2) & ((turns < 0).sum(axis=1) == 2)
        if not crossed.any():
            break
        points[crossed] = points[crossed][:, reorder]
    return points
