"""Gives detections what they need of their image: its place, its size and pixels to draw on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kerasrdd.detections import Detections
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.squared import SquaredScene
from kerasrdd.imagery.windows import Span, Window
from kerasrdd.record import Bands, Stretch

LARGEST_PREVIEW = 4096  # pixels; a raster is drawn no larger


@dataclass(frozen=True)
class ImageFile:
    """A file that is read again when needed, so that a long list of results holds no pixels."""

    path: Path
    bands: Bands
    stretch: Stretch
    lossy: bool

    def read(self, rows: slice, cols: slice) -> np.ndarray:
        return self._open().read(Window(Span(rows), Span(cols)))

    def preview(self) -> np.ndarray:
        scene = self._open()
        scale = min(1.0, LARGEST_PREVIEW / max(scene.shape)) if scene.windowed else 1.0
        return scene.read(scale=scale)

    def _open(self) -> Scene:
        return open_scene(self.path, self.bands, self.stretch)


def attach_source(found: Detections, scene: Scene) -> Detections:
    """Ties detections to the scene that they were found in, and to its source's pixels."""
    if isinstance(scene, SquaredScene):
        found.boxes = scene.boxes_in_source(found.boxes)
        scene = scene.source
    found.path, found.shape, found.georeference = scene.path, scene.shape, scene.georeference
    found.image = scene.read
    if scene.path is not None:
        file = ImageFile(scene.path.absolute(), scene.bands, scene.given_stretch, scene.lossy)
        found.source, found.image = file, file.preview
    return found
