"""Puts captions beside boxes, where they hide nothing that matters."""

from collections.abc import Sequence

import cv2
import numpy as np

CROWD = 60  # among more boxes than this, a small one's caption can't be told from its neighbour's
SMALL_AREA = 4  # in captions; a larger object loses little under one
GAP = 2  # pixels between a box and its caption
LIGHT = 100  # a mean level above which black letters read better than white


def draw_captions(
    picture: np.ndarray,
    corners: np.ndarray,
    captions: Sequence[str],
    colours: Sequence[tuple[int, ...]],
    font: tuple[int, float],
    every: bool,
) -> None:
    """Draws in place. Earlier captions choose their places first, and lie on top."""
    (usual_width, text_height), descent = cv2.getTextSize("ship 0.00", *font, 1)
    height = text_height + descent
    small = _areas(corners) < SMALL_AREA * usual_width * height
    wanted = np.flatnonzero(every | ~small | (len(corners) <= CROWD)).tolist()
    if not wanted:
        return
    taken = np.zeros(picture.shape[:2], np.uint8)
    for outline in np.round(corners[small] - 0.5).astype(np.int32, order="C"):
        cv2.fillConvexPoly(taken, outline, 1)

    placed = []
    for index in (index for index in wanted if captions[index]):
        (width, _), _ = cv2.getTextSize(captions[index], *font, 1)
        places = _places(corners[index], width, height, taken.shape)
        free = [place for place in places if not taken[place].any()]
        if free or every:
            place = (free or places)[0]
            taken[place] = 1
            placed.append((index, place))
    for index, (rows, cols) in reversed(placed):
        picture[rows, cols] = colours[index]
        ink = (0, 0, 0) if np.mean(colours[index]) > LIGHT else (255, 255, 255)
        start = cols.start, rows.start + text_height
        cv2.putText(picture, captions[index], start, *font, ink, 1, cv2.LINE_AA)


def _areas(corners: np.ndarray) -> np.ndarray:
    return np.linalg.norm(corners[:, :2] - corners[:, 1:3], axis=2).prod(axis=1)


def _places(
    corners: np.ndarray, width: int, height: int, shape: tuple[int, ...]
) -> list[tuple[slice, slice]]:
    """Returns rows and columns within the picture: above, below, right and left of a box."""
    left, top = corners[corners.argmin(axis=0)]
    right, bottom = corners[corners.argmax(axis=0)]
    offsets = [
        (-width / 2, -height - GAP),
        (-width / 2, GAP),
        (GAP, -height / 2),
        (-width - GAP, -height / 2),
    ]
    starts = np.add([top, bottom, right, left], offsets)
    last = max(shape[1] - width, 0), max(shape[0] - height, 0)
    within = np.clip(starts, 0, last).astype(int).tolist()
    return [(slice(y, y + height), slice(x, x + width)) for x, y in within]
