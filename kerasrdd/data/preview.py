"""Gives detections what they need of their image: its place, its size and pixels to draw on."""

from functools import partial
from pathlib import Path

import numpy as np

from kerasrdd.boxes import Detections
from kerasrdd.data.opening import open_scene
from kerasrdd.data.scene import Scene
from kerasrdd.record import Bands, Stretch

LARGEST_PREVIEW = 4096  # pixels; a raster is drawn no larger


def attach_source(found: Detections, scene: Scene) -> Detections:
    found.path, found.shape, found.georeference = scene.path, scene.shape, scene.georeference
    # A file is read again for drawing, so that a long list of results holds no pixels.
    found.image = scene.read
    if scene.path is not None:
        found.image = partial(_preview, scene.path.absolute(), scene.bands, scene.given_stretch)
    return found


def _preview(path: Path, bands: Bands, stretch: Stretch) -> np.ndarray:
    scene = open_scene(path, bands, stretch)
    return scene.read(scale=min(1.0, LARGEST_PREVIEW / max(scene.shape)) if scene.windowed else 1.0)
