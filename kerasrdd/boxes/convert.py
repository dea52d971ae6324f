"""Conversions between boxes, corners and upright formats.

A box is `(cx, cy, w, h, angle)` in pixels, the origin at the top-left corner of the first pixel.
The angle is in radians, clockwise on screen. Functions that take `xp` work on NumPy arrays
(`xp=numpy`) and on Keras tensors (`xp=keras.ops`).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Array = Any  # a NumPy array or a Keras tensor, to match `xp`
UPRIGHT_FORMATS = ("xyxy", "xywh", "center_xywh", "yxyx")


def as_boxes(boxes: ArrayLike, name: str = "boxes") -> np.ndarray:
    """Returns `boxes` as (N, 5) float64, or raises an error that shows the offending box."""
    array = np.asarray(boxes, np.float64)
    if array.size == 0:
        return array.reshape(0, 5)
    if array.ndim != 2 or array.shape[1] != 5:
        raise ValueError(f"{name} must have shape (N, 5): cx, cy, w, h, angle; got {array.shape}")
    bad = np.flatnonzero(~np.isfinite(array).all(axis=1) | (array[:, 2:4] < 0).any(axis=1))
    if len(bad):
        raise ValueError(f"{name}[{bad[0]}] is not finite, or has a negative side: {array[bad[0]]}")
    return array


def columns(array: Array) -> list[Array]:
    return [array[..., i] for i in range(array.shape[-1])]


def canonical(boxes: Array, xp: Any = np) -> Array:
    """Returns the same rectangles (..., 5) in RDD's form: the angle within [-pi/4, pi/4).

    Example:
        >>> canonical(np.array([0, 0, 40, 10, np.pi / 2]))
        array([ 0.,  0., 10., 40.,  0.])
    """
    cx, cy, w, h, angle = columns(xp.asarray(boxes, np.float64) if xp is np else boxes)
    # The nudge puts an angle within rounding error of 45 degrees on one side, always.
    turns = xp.floor(angle / (np.pi / 2) + 0.5 + 1e-9)
    swapped = xp.mod(turns, 2.0) > 0.5
    angle = xp.maximum(angle - turns * (np.pi / 2), -np.pi / 4)
    return xp.stack([cx, cy, xp.where(swapped, h, w), xp.where(swapped, w, h), angle], axis=-1)


def rotate(x: Array, y: Array, angle: Array, xp: Any = np) -> tuple[Array, Array]:
    """Turns points clockwise on screen about the origin."""
    cos, sin = xp.cos(angle), xp.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


def corner_offsets(w: Array, h: Array, angle: Array, xp: Any = np) -> tuple[Array, Array]:
    """Returns x and y, each (4, ...), of a box's corners from its centre."""
    return rotate(xp.stack([-w, w, w, -w]) / 2, xp.stack([-h, -h, h, h]) / 2, angle, xp)


def to_corners(boxes: ArrayLike) -> np.ndarray:
    """Returns (N, 4, 2) corners, clockwise on screen from the unturned box's top left.

    Example:
        >>> to_corners(np.array([[2.0, 1, 4, 2, 0]])).tolist()
        [[[0.0, 0.0], [4.0, 0.0], [4.0, 2.0], [0.0, 2.0]]]
    """
    cx, cy, w, h, angle = columns(as_boxes(boxes))
    x, y = corner_offsets(w, h, angle)
    return np.stack([(x + cx).T, (y + cy).T], axis=-1)


def from_corners(corners: ArrayLike) -> np.ndarray:
    """Returns the smallest box around each of (N, 4, 2) corners, whatever their order.

    Example:
        >>> from_corners([[[0, 0], [4, 0], [4, 2], [0, 2]]])
        array([[2., 1., 4., 2., 0.]])
    """
    points = np.asarray(corners, np.float64).reshape(-1, 4, 2)
    points = np.sort(points[..., 0] + 1j * points[..., 1], axis=1)
    # The smallest rectangle has a side along the line through some two of the corners.
    first, second = np.triu_indices(4, 1)
    angles = np.angle(points[:, second] - points[:, first])
    turned = (points - points[:, :1])[:, None] * np.exp(-1j * angles)[..., None]
    w, h = np.ptp(turned.real, axis=2), np.ptp(turned.imag, axis=2)
    best = np.arange(len(points)), np.argmin(w * h + 1e-9 * (w + h), axis=1)
    low = turned.real.min(axis=2) + 1j * turned.imag.min(axis=2)
    centre = points[:, 0] + ((low + (w + 1j * h) / 2) * np.exp(1j * angles))[best]
    return canonical(np.stack([centre.real, centre.imag, w[best], h[best], angles[best]], axis=1))


def alignment(angles: np.ndarray) -> float:
    """Returns how well boxes follow the image's axes: 1 if all do, about 0 at random angles."""
    return float(np.mean(np.cos(4 * angles))) if len(angles) else 1.0


def envelopes(boxes: Array, xp: Any = np) -> Array:
    """Returns the upright box (..., 5) around each box."""
    cx, cy, w, h, angle = columns(boxes)
    cos, sin = xp.abs(xp.cos(angle)), xp.abs(xp.sin(angle))
    return xp.stack([cx, cy, w * cos + h * sin, w * sin + h * cos, xp.zeros_like(w)], axis=-1)


def to_xyxy(boxes: ArrayLike) -> np.ndarray:
    """Returns each box's upright envelope as (N, 4): left, top, right, bottom.

    Example:
        >>> to_xyxy(np.array([[2.0, 1, 4, 2, 0]]))
        array([[0., 0., 4., 2.]])
    """
    cx, cy, w, h, _ = columns(envelopes(as_boxes(boxes)))
    return np.stack([cx - w / 2, cy - h / 2, cx + w / 2, cy + h / 2], axis=1)


def bounds(shapes: np.ndarray) -> np.ndarray:
    """Returns the envelopes, as xyxy, of boxes (N, 5) or of polygons (N, K, 2)."""
    if shapes.ndim == 2:
        return to_xyxy(shapes)
    return np.concatenate([shapes.min(axis=1), shapes.max(axis=1)], axis=1)


def from_upright(boxes: Array, box_format: str, xp: Any = np) -> Array:
    """Returns (..., 5) boxes from (..., 4) in one of `UPRIGHT_FORMATS`, named as in Keras.

    Example:
        >>> from_upright(np.array([0.0, 0, 4, 2]), "xyxy")
        array([2., 1., 4., 2., 0.])
    """
    if box_format not in UPRIGHT_FORMATS:
        raise ValueError(f"the box format must be one of {UPRIGHT_FORMATS}, not {box_format!r}")
    x, y, w, h = columns(xp.asarray(boxes, np.float64) if xp is np else boxes)
    if box_format == "yxyx":
        x, y, w, h = y, x, h, w
    if box_format in ("xyxy", "yxyx"):
        w, h = w - x, h - y
    if box_format != "center_xywh":
        x, y = x + w / 2, y + h / 2
    return xp.stack([x, y, w, h, xp.zeros_like(x)], axis=-1)
