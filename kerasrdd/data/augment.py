"""Random changes of view and colour that keep a label on its object."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from kerasrdd.boxes.convert import canonical, from_upright, rotate, to_xyxy
from kerasrdd.errors import InputError

IGNORED = -2  # the label of a region that is neither an object nor background
LEAST_VISIBLE = 0.7  # with less of it in view, an object's size can't be told
LEAST_VISIBLE_UPRIGHT = 0.35  # an upright box is labelled as far as it is seen
_STEPS = (np.arange(10) + 0.5) / 10 - 0.5
PROBE_X, PROBE_Y = (axis.ravel() for axis in np.meshgrid(_STEPS, _STEPS))


@dataclass(frozen=True)
class Augmentation:
    """How training tiles vary. The defaults suit imagery seen from above.

    Attributes:
        rotation: The largest turn either way, in degrees.
        quarter_turns: Whether tiles are also turned by multiples of 90 degrees.
        zoom: The largest factor that objects grow or shrink by.
        flip: Whether half of the tiles are mirrored.
        colour: The strength of changes in brightness, contrast, gamma, saturation and hue.
        mosaic: Whether small objects are shown four views to a tile.
    """

    rotation: float = 180.0
    quarter_turns: bool = False
    zoom: float = 1.4
    flip: bool = True
    colour: float = 1.0
    mosaic: bool = True

    def __post_init__(self) -> None:
        if not (self.rotation >= 0 and self.zoom >= 1 and self.colour >= 0):
            raise InputError(f"rotation and colour must be at least 0, and zoom 1: {self}")


@dataclass(frozen=True)
class View:
    """Mirrors an image, turns it, scales it, and puts its point `source` at `target`."""

    mirror: bool
    angle: float
    zoom: float
    source: np.ndarray
    target: np.ndarray

    def matrix(self) -> np.ndarray:
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        linear = self.zoom * np.array([[cos, -sin], [sin, cos]]) * [-1 if self.mirror else 1, 1]
        return np.column_stack([linear, self.target - linear @ self.source])

    def kept_within(self, shape: tuple[int, ...], side: int) -> "View":
        """Returns this view moved so that its square and the image overlap as much as they can."""
        middle = np.full(2, side / 2)
        source = self.source + np.linalg.solve(self.matrix()[:, :2], middle - self.target)
        near = middle / self.zoom
        far = np.array(shape[1::-1]) - near
        return replace(
            self, source=source.clip(np.fmin(near, far), np.fmax(near, far)), target=middle
        )

    def of_image(self, image: np.ndarray, side: int, interpolation: int) -> np.ndarray:
        matrix = self.matrix()
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
        return cv2.warpAffine(image, matrix, (side, side), flags=interpolation)

    def of_boxes(self, boxes: np.ndarray) -> np.ndarray:
        matrix = self.matrix()
        centres = boxes[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        angles = (-boxes[:, 4] if self.mirror else boxes[:, 4]) + self.angle
        return canonical(np.column_stack([centres, boxes[:, 2:4] * self.zoom, angles]))


def crop_labels(boxes: np.ndarray, labels: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the labels of a square crop.

    An object that is mostly in view keeps its whole box. Of one that is cut more, the part in
    view becomes an `IGNORED` region, at the object's angle.
    """
    reach = (side + boxes[:, 2] + boxes[:, 3]) / 2
    near = (np.abs(boxes[:, :2] - side / 2) < reach[:, None]).all(axis=1)
    boxes, labels = boxes[near], labels[near]
    u, v = boxes[:, 2:3] * PROBE_X, boxes[:, 3:4] * PROBE_Y
    x, y = rotate(u, v, boxes[:, 4:])
    seen = (
        np.maximum(abs(x + boxes[:, :1] - side / 2), abs(y + boxes[:, 1:2] - side / 2)) < side / 2
    )
    visible = seen.mean(axis=1)
    for i in np.flatnonzero((visible > 0) & (visible < LEAST_VISIBLE)):
        points = np.array([u[i, seen[i]], v[i, seen[i]]])
        low, high = points.min(axis=1), points.max(axis=1)
        boxes[i, :2] += rotate((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, boxes[i, 4])
        boxes[i, 2:4] = high - low + boxes[i, 2:4] / len(_STEPS)
        labels[i] = IGNORED
    return boxes[visible > 0], labels[visible > 0]


def clip_labels(boxes: np.ndarray, labels: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Like `crop_labels` for a detector of upright boxes: envelopes, cut at the crop's edges."""
    whole = to_xyxy(boxes)
    boxes = from_upright(whole.clip(0, side), "xyxy")
    seen, full = boxes[:, 2] * boxes[:, 3], np.prod(whole[:, 2:] - whole[:, :2], axis=1)
    return boxes[seen > 0], np.where(seen < LEAST_VISIBLE_UPRIGHT * full, IGNORED, labels)[seen > 0]


def recolour(image: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    """Changes tone and colour at random. Grey stays grey, and black padding stays black."""
    if not strength:
        return image
    gain, gamma, saturation, hue = random.uniform(-1, 1, 4) * strength * [0.3, 0.35, 0.5, 0.3]
    grey = np.full((3, 3), 1 / 3)
    turn = cv2.Rodrigues(np.full(3, hue / np.sqrt(3)))[0]
    image = cv2.transform(image, grey + np.exp(saturation) * (turn - grey))
    tones = 255 * np.exp(gain) * np.linspace(0, 1, 256) ** np.exp(gamma)
    return cv2.LUT(image, tones.round().clip(0, 255).astype(np.uint8))
