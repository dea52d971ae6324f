"""Exact overlap of turned rectangles, with no polygon clipping.

The second shape is moved into the first box's frame, where that box is `|x| <= w/2, |y| <= h/2`.
The shared area is then the sum, over the shape's edges, of the integral of `clamp(y)` along the
part of the edge whose x is in range. That is branch-free and differentiable, so the loss, NMS
and the evaluator all use it.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kerasrdd.boxes.convert import Array, as_boxes, columns, corner_offsets, rotate, to_xyxy
from kerasrdd.boxes.neighbours import touching_pairs

PAIRS_PER_CHUNK = 2048  # keeps NumPy's temporaries in the CPU's cache


def iou(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Returns the (N, M) intersection over union of boxes (N, 5) and (M, 5).

    A box without area overlaps nothing, not even itself.

    Example:
        >>> iou([[2, 1, 4, 2, 0]], [[1, 1, 2, 2, 0]])
        array([[0.5]])
    """
    a, b = as_boxes(a, "a"), as_boxes(b, "b")
    rows, cols = touching_pairs(to_xyxy(a), to_xyxy(b))
    matrix = np.zeros((len(a), len(b)))
    matrix[rows, cols] = indexed_iou(a, rows, b, cols)
    return matrix


def indexed_iou(a: np.ndarray, rows: np.ndarray, b: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Returns the IoU of each `a[rows]` with its `b[cols]`: boxes (M, 5) or polygons (M, K, 2)."""
    overlap = paired_iou if b.ndim == 2 else _polygon_iou
    result = np.empty(len(rows))
    for start in range(0, len(rows), PAIRS_PER_CHUNK):
        chunk = slice(start, start + PAIRS_PER_CHUNK)
        result[chunk] = overlap(a.take(rows[chunk], axis=0), b.take(cols[chunk], axis=0))
    return result


def paired_iou(a: Array, b: Array, xp: Any = np) -> Array:
    """Returns the IoU (...) of boxes `a` with boxes `b`, both (..., 5), pair by pair."""
    _, _, w, h, _ = columns(a)
    cx, cy, other_w, other_h, angle = in_frame_of(a, b, xp)
    x, y = corner_offsets(other_w, other_h, angle, xp)
    return _ratio(_area_within(w / 2, h / 2, x + cx, y + cy, xp), w * h, other_w * other_h, xp)


def in_frame_of(frame: Array, boxes: Array, xp: Any = np) -> list[Array]:
    """Returns the five columns of `boxes`, as seen from the centre and axes of `frame`."""
    frame_x, frame_y, _, _, frame_angle = columns(frame)
    cx, cy, w, h, angle = columns(boxes)
    return [*rotate(cx - frame_x, cy - frame_y, -frame_angle, xp), w, h, angle - frame_angle]


def signed_area(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Returns the areas of polygons whose corners run along the first axis."""
    return np.sum((x - np.roll(x, -1, axis=0)) * (y + np.roll(y, -1, axis=0)), axis=0) / 2


def _polygon_iou(boxes: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    cx, cy, w, h, angle = columns(boxes)
    x, y = rotate(polygons[..., 0].T - cx, polygons[..., 1].T - cy, -angle)
    return _ratio(_area_within(w / 2, h / 2, x, y, np), w * h, np.abs(signed_area(x, y)), np)


def _ratio(shared: Array, area: Array, other_area: Array, xp: Any) -> Array:
    shared = xp.minimum(shared, xp.minimum(area, other_area))
    return xp.minimum(shared / xp.maximum(area + other_area - shared, 1e-18), 1.0)


def _area_within(half_w: Array, half_h: Array, x: Array, y: Array, xp: Any) -> Array:
    """Returns the area of a simple polygon, (K, ...) corners, inside a centred upright box."""
    # Below this length an edge counts as upright or level. Tensors are float32, arrays float64.
    tiny = 1e-14 if xp is np else 1e-4

    def clamp(value: Array, limit: Array) -> Array:
        return xp.minimum(xp.maximum(value, -limit), limit)

    next_x, next_y = (xp.concatenate([v[1:], v[:1]], axis=0) for v in (x, y))  # `roll` won't export
    start_x, end_x = clamp(x, half_w), clamp(next_x, half_w)
    run = next_x - x
    run = xp.where(xp.abs(run) < tiny, 1.0, run)
    start_y, end_y = (
        y + (next_y - y) * xp.clip((cut - x) / run, 0.0, 1.0) for cut in (start_x, end_x)
    )
    # The mean of clamp(y) comes from the lengths below, inside and above the box:
    # subtracting antiderivatives loses every digit on near-parallel boxes.
    low, high = xp.minimum(start_y, end_y), xp.maximum(start_y, end_y)
    inner_low, inner_high = clamp(low, half_h), clamp(high, half_h)
    inside = inner_high - inner_low
    above = xp.maximum(high, half_h) - xp.maximum(low, half_h)
    below = xp.minimum(high, -half_h) - xp.minimum(low, -half_h)
    middle, rise = (inner_low + inner_high) / 2, inside + above + below
    shift = above * (half_h - middle) - below * (half_h + middle)
    mean = middle + shift / xp.maximum(rise, tiny)
    return xp.abs(xp.sum((end_x - start_x) * mean, axis=0))
