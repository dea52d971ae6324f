"""Cuts objects out of their image, each turned so that its box is upright."""

import cv2
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.image_boxes import ImageBoxes
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.windows import Span, Window


def upright_crops(found: ImageBoxes, margin: float) -> list[np.ndarray]:
    if not margin >= 0:
        raise InputError(f"margin must be 0 or more pixels, not {margin}")
    if not len(found):
        return []
    scene = _scene_of(found)
    return [_crop(scene, corners, margin) for corners in found.footprints]


def _scene_of(found: ImageBoxes) -> Scene:
    if found.source is not None:
        return found.source.open().load()
    if found.image is None:
        raise ValueError("these detections have no source image to cut crops from")
    return open_scene(found.image() if callable(found.image) else found.image).load()


def _crop(scene: Scene, corners: np.ndarray, margin: float) -> np.ndarray:
    sides = np.column_stack([corners[1] - corners[0], corners[3] - corners[0]])
    lengths = np.linalg.norm(sides, axis=0)
    axes = sides / np.maximum(lengths, 1e-9)
    size = np.maximum(np.round(lengths + 2 * margin), 1).astype(int)
    centre, reach = corners.mean(axis=0), np.abs(axes) @ size / 2 + 1
    limits = scene.shape[::-1]
    left, top = np.clip(np.floor(centre - reach), 0, limits).astype(int).tolist()
    right, bottom = np.clip(np.ceil(centre + reach), 0, limits).astype(int).tolist()
    if left == right or top == bottom:
        return np.zeros((size[1], size[0], 3), np.uint8)
    part = scene.read(Window(Span(slice(top, bottom)), Span(slice(left, right))))
    # OpenCV counts from the centres of pixels.
    first_pixel = centre + axes @ (0.5 - size / 2) - (left, top) - 0.5
    warp = np.column_stack([axes, first_pixel])
    return cv2.warpAffine(part, warp, size.tolist(), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
