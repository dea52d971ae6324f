"""How each detector's five outputs at an anchor stand for a box."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from kerasrdd.boxes.anchors import Anchors, sigmoid
from kerasrdd.boxes.convert import Array, columns, from_upright

MAX_LOG_SIZE, MAX_LOG_DISTANCE = 6.0, 12.0
RADIANS_PER_OFFSET = 0.5
CENTRE_UNIT, SIZE_UNIT, ANGLE_UNIT = 0.1, 0.2, 0.1


def _grown(side: Array, log_factor: Array, xp: Any) -> Array:
    return side * xp.exp(xp.clip(log_factor, -MAX_LOG_SIZE, MAX_LOG_SIZE))


@dataclass(frozen=True)
class HISRDDAnchors(Anchors):
    """The angle is unbounded, so a box can cross 45 degrees without its sides swapping."""

    def decode(self, offsets: Array, located: Array, xp: Any = np) -> Array:
        dx, dy, log_w, log_h, turn = columns(offsets)
        cx, cy, w, h, stride = columns(located)
        w, h = _grown(w, log_w, xp), _grown(h, log_h, xp)
        return xp.stack([cx + dx * stride, cy + dy * stride, w, h, turn * RADIANS_PER_OFFSET], -1)


@dataclass(frozen=True)
class RDDAnchors(Anchors):
    """The RDD paper's equations 3 and 4, in the units of its authors' code."""

    def decode(self, offsets: Array, located: Array, xp: Any = np) -> Array:
        dx, dy, log_w, log_h, turn = columns(offsets)
        cx, cy, w, h, _ = columns(located)
        cx, cy = cx + dx * CENTRE_UNIT * w, cy + dy * CENTRE_UNIT * h
        w, h = _grown(w, log_w * SIZE_UNIT, xp), _grown(h, log_h * SIZE_UNIT, xp)
        return xp.stack([cx, cy, w, h, xp.tanh(turn) * (np.pi / 4)], -1)

    def errors(self, offsets: Array, boxes: Array, located: Array, xp: Any = np) -> Array:
        """Returns (..., 5): how far `offsets` are from the targets of `boxes`, in RDD's form."""
        dx, dy, log_w, log_h, turn = columns(offsets)
        cx, cy, w, h, angle = columns(boxes)
        x, y, anchor_w, anchor_h, _ = columns(located)
        errors = [
            dx - (cx - x) / anchor_w / CENTRE_UNIT,
            dy - (cy - y) / anchor_h / CENTRE_UNIT,
            log_w - xp.log(w / anchor_w) / SIZE_UNIT,
            log_h - xp.log(h / anchor_h) / SIZE_UNIT,
            (xp.tanh(turn) - angle / (np.pi / 4)) / ANGLE_UNIT,
        ]
        return xp.stack(errors, -1)


@dataclass(frozen=True)
class Locations(Anchors):
    """FCOS's points. Outputs are the logs of the distances to four sides, then centre-ness."""

    shapes: tuple[tuple[float, float], ...] = ((1.0, 1.0),)
    upright: ClassVar[bool] = True

    def decode(self, offsets: Array, located: Array, xp: Any = np) -> Array:
        left, top, right, bottom = columns(xp.exp(xp.minimum(offsets[..., :4], MAX_LOG_DISTANCE)))
        x, y = located[..., 0], located[..., 1]
        return from_upright(xp.stack([x - left, y - top, x + right, y + bottom], -1), "xyxy", xp)

    def score(self, logits: Array, offsets: Array, xp: Any = np) -> Array:
        return xp.sqrt(sigmoid(logits, xp) * sigmoid(offsets[..., 4], xp))

    def least_probability(self, score: float) -> float:
        return score**2


CODINGS = {coding.__name__: coding for coding in (HISRDDAnchors, RDDAnchors, Locations)}


def describe_anchors(anchors: Anchors) -> dict[str, Any]:
    """Returns plain data, for `anchors_from`."""
    return {"coding": type(anchors).__name__, **asdict(anchors)}


def anchors_from(description: dict[str, Any]) -> Anchors:
    shapes = tuple((width, height) for width, height in description["shapes"])
    return CODINGS[description["coding"]](tuple(description["strides"]), shapes)
