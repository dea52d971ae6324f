"""Random changes of view and colour that keep a label on its object."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from kerasrdd.boxes.convert import canonical, from_upright, rotate, to_xyxy
from kerasrdd.errors import InputError
from kerasrdd.imagery.images import by_channels, resize, warp
from kerasrdd.record import RGB

IGNORED = -2  # the label of a region that is neither an object nor background
LEAST_VISIBLE = 0.7  # with less of it in view, an object's size can't be told
LEAST_VISIBLE_UPRIGHT = 0.35  # an upright box is labelled as far as it is seen
LEAST_AVERAGED = 1.6  # a view that shrinks by this much averages pixels first, as `detect` does
GREY_SHARE, HAZY_SHARE, MOST_HAZE = 0.08, 0.25, 0.35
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
        colour: The strength of changes in brightness, gamma, haze, saturation and hue.
        mosaic: Whether small objects are shown four views to a tile.

    Example:
        >>> dataset.pipeline(model, augment=kerasrdd.Augmentation(rotation=15, flip=False))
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
class Viewpoint:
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

    def kept_within(self, shape: tuple[int, ...], side: int) -> Viewpoint:
        """Returns this view moved so that its square and the image overlap as much as they can."""
        _, best = self._middles(shape, side)
        return replace(self, source=best, target=np.full(2, side / 2))

    def overhang(self, shape: tuple[int, ...], side: int) -> float:
        """Returns how far `kept_within` would move it."""
        middle, best = self._middles(shape, side)
        return float(np.abs(middle - best).sum())

    def _middles(self, shape: tuple[int, ...], side: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the image's point at the view's middle, and the nearest that is well within."""
        way = (side / 2 - self.target) / self.zoom
        x, y = rotate(way[0], way[1], -self.angle)
        middle = self.source + np.array([-x if self.mirror else x, y])
        near = side / 2 / self.zoom
        far = np.array(shape[1::-1]) - near
        return middle, middle.clip(np.fmin(near, far), np.fmax(near, far))

    def of_image(self, image: np.ndarray, side: int, interpolation: int) -> np.ndarray:
        if self.zoom < 1 / LEAST_AVERAGED:
            image, nearer = self._averaged(image, side)
            return nearer._warped(image, side, interpolation)
        return self._warped(image, side, interpolation)

    def _averaged(self, image: np.ndarray, side: int) -> tuple[np.ndarray, Viewpoint]:
        """Returns the part in view, shrunk by a whole factor, and the viewpoint on that."""
        step = round(1 / self.zoom)
        corners = np.array([[0, 0], [side, 0], [0, side], [side, side]]) - self.target
        seen = self.source + corners @ np.linalg.inv(self.matrix()[:, :2]).T
        size = np.array(image.shape[1::-1])
        start = (seen.min(axis=0) - step).clip(0, size).astype(int)
        end = (seen.max(axis=0) + 2 * step).clip(0, size).astype(int)
        cols, rows = (end - start) // step
        if not (rows and cols):
            return image, self
        part = image[start[1] : start[1] + rows * step, start[0] : start[0] + cols * step]
        shrunk = resize(part, (cols, rows), interpolation=cv2.INTER_AREA)
        return shrunk, replace(self, zoom=self.zoom * step, source=(self.source - start) / step)

    def _warped(self, image: np.ndarray, side: int, interpolation: int) -> np.ndarray:
        matrix = self.matrix()
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
        return warp(image, matrix, (side, side), flags=interpolation)

    def of_boxes(self, boxes: np.ndarray) -> np.ndarray:
        matrix = self.matrix()
        centres = boxes[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        angles = (-boxes[:, 4] if self.mirror else boxes[:, 4]) + self.angle
        return canonical(np.column_stack([centres, boxes[:, 2:4] * self.zoom, angles]))


class Cropped(NamedTuple):
    """The objects that show in a square crop."""

    rows: np.ndarray  # their indices among all the image's
    boxes: np.ndarray
    cut: np.ndarray  # those with too little in view to learn from


def crop_boxes(boxes: np.ndarray, side: int) -> Cropped:
    """An object that is mostly in view keeps its whole box. A `cut` one has the part in view."""
    reach = (side + boxes[:, 2] + boxes[:, 3]) / 2
    rows = np.flatnonzero((np.abs(boxes[:, :2] - side / 2) < reach[:, None]).all(axis=1))
    boxes = boxes[rows]
    u, v = boxes[:, 2:3] * PROBE_X, boxes[:, 3:4] * PROBE_Y
    x, y = rotate(u, v, boxes[:, 4:])
    from_middle = np.maximum(abs(x + boxes[:, :1] - side / 2), abs(y + boxes[:, 1:2] - side / 2))
    seen = from_middle < side / 2
    visible = seen.mean(axis=1)
    cut = (visible > 0) & (visible < LEAST_VISIBLE)

    points = np.stack([u[cut], v[cut]], axis=1)
    low = points.min(axis=2, where=seen[cut, None], initial=np.inf)
    high = points.max(axis=2, where=seen[cut, None], initial=-np.inf)
    middle = (low + high) / 2
    boxes[cut, :2] += np.column_stack(rotate(middle[:, 0], middle[:, 1], boxes[cut, 4]))
    boxes[cut, 2:4] = high - low + boxes[cut, 2:4] / len(_STEPS)
    return Cropped(rows[visible > 0], boxes[visible > 0], cut[visible > 0])


def clip_boxes(boxes: np.ndarray, side: int) -> Cropped:
    """Like `crop_boxes` for a detector of upright boxes: envelopes, cut at the crop's edges."""
    whole = to_xyxy(boxes)
    boxes = from_upright(whole.clip(0, side), "xyxy")
    seen = boxes[:, 2] * boxes[:, 3]
    full = np.prod(whole[:, 2:] - whole[:, :2], axis=1)
    rows = np.flatnonzero(seen > 0)
    return Cropped(rows, boxes[rows], seen[rows] < LEAST_VISIBLE_UPRIGHT * full[rows])


def recolour(image: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    """Changes tone and colour at random. Grey stays grey, and black padding stays black.

    Only red, green and blue are mixed. Among other bands, the ratios are what there is to learn.
    """
    if not strength:
        return image
    gain, gamma, saturation, hue = random.uniform(-1, 1, 4) * strength * [0.3, 0.35, 0.5, 0.3]
    colourfulness = 0.0 if random.random() < GREY_SHARE * strength else np.exp(saturation)
    haze = random.uniform(0, MOST_HAZE) if random.random() < HAZY_SHARE * strength else 0.0
    grey = np.full((3, 3), 1 / 3)
    turn = cv2.Rodrigues(np.full(3, hue / np.sqrt(3)))[0]
    if image.shape[2] == RGB:
        image = cv2.transform(image, grey + colourfulness * (turn - grey))
    tones = np.exp(gain) * np.linspace(0, 1, 256) ** np.exp(gamma)
    tones[1:] += haze * (0.7 - tones[1:])
    table = (255 * tones).round().clip(0, 255).astype(np.uint8)
    return by_channels(lambda part: cv2.LUT(part, table), image)


def _darkened(image: np.ndarray) -> np.ndarray:
    return image // 4


def _hazy(image: np.ndarray) -> np.ndarray:
    """Black padding stays black."""
    return np.where(image > 0, image // 3 + 128, image)


def _grey(image: np.ndarray) -> np.ndarray:
    if image.shape[2] != RGB:
        return image
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


# Imagery beyond what training shows, on which 8 bits must be safe too.
ALTERATIONS = {"dark": _darkened, "hazy": _hazy, "grey": _grey}
