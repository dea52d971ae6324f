"""A raster whose pixels aren't square on the ground, resampled so that shapes are true."""

import math

import cv2
import numpy as np

from kerasrdd.imagery.ground import mapped_boxes
from kerasrdd.imagery.images import resize, scaled_shape, warp
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.windows import Span, Window

BORDER = 2  # source pixels read around a window, for interpolation


def squared(scene: Scene) -> Scene:
    """Returns a view of a scene in square ground pixels; the scene itself if its own are."""
    matrix = scene.georeference.squaring if scene.georeference else None
    return scene if matrix is None else SquaredScene(scene, matrix)


class SquaredScene(Scene):
    """Each pixel covers as much ground as one of `source`. `matrix` (2, 2) leads from those."""

    def __init__(self, source: Scene, matrix: np.ndarray) -> None:
        super().__init__(source.path, source.bands, source.given_stretch)
        self.source, self.matrix = source, matrix
        self.windowed = source.windowed
        outline = _corners_of(np.zeros(2), source.shape) @ matrix.T
        self.shift = -outline.min(axis=0)
        self.size = np.ptp(outline, axis=0)

    @property
    def shape(self) -> tuple[int, int]:
        return scaled_shape(self.size[::-1].tolist(), 1)

    @property
    def metres_per_pixel(self) -> float | None:
        return self.source.metres_per_pixel

    def load(self) -> Scene:
        self.source.load()
        return self

    def check(self) -> None:
        self.source.check()

    def data_bands(self) -> list[int]:
        return self.source.data_bands()

    def deep_values(self) -> list[np.ndarray]:
        return self.source.deep_values()

    def from_source(self, points: np.ndarray) -> np.ndarray:
        """Returns where points (..., 2) of the source lie in this view."""
        return points @ self.matrix.T + self.shift

    def to_source(self, points: np.ndarray) -> np.ndarray:
        return (points - self.shift) @ np.linalg.inv(self.matrix).T

    def boxes_in_source(self, boxes: np.ndarray) -> np.ndarray:
        """Returns the source's boxes (N, 5) that stand for this view's."""
        return mapped_boxes(boxes - [*self.shift, 0, 0, 0], np.linalg.inv(self.matrix))

    def _read(self, window: Window, scale: float) -> np.ndarray:
        height, width = scaled_shape(window.shape, scale)
        outline = self.to_source(_corners_of(window.origin, window.shape))
        limits = self.source.shape[::-1]
        left, top = np.clip(np.floor(outline.min(axis=0)) - BORDER, 0, limits).astype(int).tolist()
        right, low = np.clip(np.ceil(outline.max(axis=0)) + BORDER, 0, limits).astype(int).tolist()
        if left == right or top == low:
            return np.zeros((height, width, self.channels), np.uint8)
        part = Window(Span(slice(top, low)), Span(slice(left, right)))

        # Warping doesn't average, so each axis is first shrunk to the size that it will have.
        factors = np.minimum(scale * np.linalg.norm(self.matrix, axis=0), 1)
        factors = np.maximum(factors, 1 / np.array(part.shape[::-1]))
        image = self.source.read_bands(part, factors.max())
        fx, fy = (factors / factors.max()).tolist()
        image = resize(image, None, fx=fx, fy=fy, interpolation=cv2.INTER_AREA)

        linear = scale * self.matrix / factors
        offset = scale * (self.from_source(part.origin) - window.origin)
        offset += linear @ (0.5, 0.5) - 0.5  # OpenCV counts from the centres of pixels
        sheared = not math.isclose(self.matrix[0, 1], 0)  # then the corners lie outside the source
        border = cv2.BORDER_CONSTANT if sheared else cv2.BORDER_REPLICATE
        matrix = np.column_stack([linear, offset])
        return warp(image, matrix, (width, height), borderMode=border)


def _corners_of(origin: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    height, width = shape
    return origin + np.array([[0, 0], [width, 0], [width, height], [0, height]])
