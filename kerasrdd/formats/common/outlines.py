"""Objects from masks and from groups of parts; and the kind of shape that four corners make."""

import cmath
import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.formats.objects import LabelledObject, box_corners, outlined

MAX_MASK_PIXELS = 2**28
SPECK = 0.02  # of a mask's largest blob; smaller ones are slips of the brush
MOST_PARTS = 8  # a group of more is many objects, as in a dissolved layer
# Two parts are of one object if the gap between them is small against the longer one's length,
# or is up to that length while they fill much of their common box.
SMALL_GAP, LEAST_FILL = 0.25, 0.5
RECTANGLE_TOLERANCE = 0.4  # pixels


class Part(NamedTuple):
    """An outline, which is one object with the others of its class in its group, if any."""

    found: LabelledObject
    outline: Sequence[float]
    group: Hashable = None


def check_mask_size(shape: Sequence[float], where: str) -> None:
    if min(shape) < 1 or math.prod(shape) > MAX_MASK_PIXELS:
        raise InputError(f"{where}: a mask must have from 1 to {MAX_MASK_PIXELS:,} pixels")


def mask_of_runs(runs: Sequence[float], shape: Sequence[float], where: str) -> np.ndarray:
    """Returns the mask whose rows, end to end, have these runs of background and object in turn."""
    height, width = map(int, shape)
    lengths = np.asarray(runs, np.int64)
    check_mask_size(shape, where)
    if lengths.min(initial=0) < 0 or lengths.sum() != height * width:
        raise InputError(f"{where}: its mask's runs don't add up to its size")
    values = (np.arange(len(lengths)) % 2).astype(np.uint8)
    return np.repeat(values, lengths).reshape(height, width)


def mask_outlines(mask: np.ndarray, left: float = 0, top: float = 0) -> list[list[float]]:
    """Returns the convex outline of each blob of a mask."""
    solid = np.ascontiguousarray(mask > 0).view(np.uint8)
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    # The middles of a pixel's sides, in half pixels. Its corners would swell a turned box.
    pixel = np.array([[1, 0], [2, 1], [1, 2], [0, 1]], np.int32)
    hulls = [cv2.convexHull((2 * contour + pixel).reshape(-1, 2)) for contour in contours]
    areas = [cv2.contourArea(hull) for hull in hulls]
    least = SPECK * max(areas, default=0)
    return [
        (hull.reshape(-1, 2) / 2 + np.array([left, top])).ravel().tolist()
        for hull, area in zip(hulls, areas, strict=True)
        if area >= least
    ]


def parts_of_mask(
    name: str, mask: np.ndarray, origin: Sequence[float], group: Hashable, where: str
) -> list[Part]:
    outlines = mask_outlines(mask, *origin)
    if not outlines:
        raise InputError(f"{where}: its mask is empty")
    group = where if group is None else group
    return [Part(outlined(name, outline, where), outline, group) for outline in outlines]


def joined(parts: Iterable[Part]) -> list[LabelledObject]:
    """Returns objects: a group's parts make one where they lie close, and several where not."""
    groups: dict[Hashable, list[Part]] = {}
    for index, part in enumerate(parts):
        key = index if part.group is None else (part.found.name, part.group)
        groups.setdefault(key, []).append(part)
    return [_fused(cluster) for group in groups.values() for cluster in _clusters(group)]


def _clusters(parts: list[Part]) -> list[list[Part]]:
    if not 1 < len(parts) <= MOST_PARTS:
        return [[part] for part in parts]
    owners = list(range(len(parts)))
    for first, second in combinations(range(len(parts)), 2):
        if _are_close(parts[first].found, parts[second].found):
            owners = [owners[first] if owner == owners[second] else owner for owner in owners]
    return [
        [part for part, owner in zip(parts, owners, strict=True) if owner == cluster]
        for cluster in dict.fromkeys(owners)
    ]


def _are_close(found: LabelledObject, other: LabelledObject) -> bool:
    import shapely

    corners = np.reshape([found.corners, other.corners], (2, 4, 2))
    shapes = shapely.convex_hull(shapely.multipoints(corners))
    gap = shapely.distance(*shapes)
    length = np.linalg.norm(np.diff(corners, axis=1), axis=2).max()
    common = shapely.minimum_rotated_rectangle(shapely.multipoints(corners.reshape(-1, 2)))
    compact = shapely.area(shapes).sum() >= LEAST_FILL * common.area
    return bool(gap <= length * (1 if compact else SMALL_GAP))


def _fused(parts: list[Part]) -> LabelledObject:
    first = parts[0].found
    if len(parts) == 1:
        return first
    whole = outlined(first.name, [value for part in parts for value in part.outline], "")
    return first._replace(corners=whole.corners, xyxy=whole.xyxy)


def is_upright(corners: Sequence[float]) -> bool:
    """Whether four corners are those of their envelope."""
    xs, ys = sorted(corners[::2]), sorted(corners[1::2])
    slack = max(xs[1] - xs[0], xs[3] - xs[2], ys[1] - ys[0], ys[3] - ys[2])
    box = as_rectangle(corners) if slack < 1e-3 else None
    return box is not None and abs(math.sin(2 * box[4])) < 1e-4


def as_rectangle(corners: Sequence[float]) -> list[float] | None:
    """Returns cx, cy, w, h and an angle from 0 to 2 pi, if the corners are a rectangle's."""
    points = [complex(x, y) for x, y in zip(corners[::2], corners[1::2], strict=True)]
    along = (points[1] - points[0] + points[2] - points[3]) / 2
    across = (points[3] - points[0] + points[2] - points[1]) / 2
    if (across * along.conjugate()).imag < 0:  # they run anticlockwise
        points = [points[0], *points[:0:-1]]
        along, across = across, along
    # The longer side's direction is the surer one.
    direction = along if abs(along) >= abs(across) else across * -1j
    centre = sum(points) / 4
    box = [centre.real, centre.imag, abs(along), abs(across), cmath.phase(direction) % math.tau]
    fitted = box_corners(box, "")
    errors = (abs(p - complex(*fitted[2 * i : 2 * i + 2])) for i, p in enumerate(points))
    return box if max(errors) <= RECTANGLE_TOLERANCE else None


def points_of(corners: Sequence[float]) -> list[list[float]]:
    return [[round(x, 4), round(y, 4)] for x, y in zip(corners[::2], corners[1::2], strict=True)]


def decimal(value: float, digits: int = 4) -> str:
    """Returns a number as label files have it: with no exponent, and no trailing zeros."""
    return f"{round(value, digits) + 0:.{digits}f}".rstrip("0").rstrip(".")
