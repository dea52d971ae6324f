"""Boxes under a change of pixel shape, which makes a rectangle into a parallelogram."""

import numpy as np

from kerasrdd.boxes.convert import canonical, columns, rotate

SQUARE_ENOUGH = 0.03  # a pixel's sides may differ, or lean, by this share


def squaring_matrix(ground_steps: np.ndarray) -> np.ndarray | None:
    """Returns the matrix (2, 2) from an image's pixels to square ones of the same area.

    Rows stay level and nothing is mirrored. It is None if the pixels are square already.

    Args:
        ground_steps: (2, 2) the metres east and north of a step along x, and of one along y.
    """
    area = abs(np.linalg.det(ground_steps)) if np.isfinite(ground_steps).all() else 0
    if not area:
        return None
    along_x, along_y = ground_steps / np.sqrt(area)
    width = np.linalg.norm(along_x)
    lean = along_x @ along_y
    if abs(lean) < SQUARE_ENOUGH:
        lean = 0.0
    if not lean and abs(width**2 - 1) < SQUARE_ENOUGH:
        return None
    return np.array([[width, lean / width], [0, 1 / width]])


def mapped_boxes(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Returns the boxes (N, 5) with the centre, area and spread of `boxes` after `matrix`.

    The inverse matrix gives `boxes` back, bar the angle of an exact square. So a box in the
    source's pixels is all that a result needs to hold of a rectangle on the ground.
    """
    _, _, w, h, angle = columns(boxes)
    x1, y1 = matrix @ rotate(w, 0, angle)
    x2, y2 = matrix @ rotate(0, h, angle)
    xx, yy, xy = x1**2 + x2**2, y1**2 + y2**2, x1 * y1 + x2 * y2
    mean, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    long, short = np.sqrt(mean + half_gap), np.sqrt(np.maximum(mean - half_gap, 0))
    turn = np.arctan2(2 * xy, xx - yy) / 2
    return canonical(np.column_stack([boxes[:, :2] @ matrix.T, long, short, turn]))
