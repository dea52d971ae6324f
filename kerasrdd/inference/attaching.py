"""Gives detections what they need of their image: its place, its size and pixels to draw on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.detections import Detections
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.spooling import SpooledImage
from kerasrdd.imagery.squared import SquaredScene
from kerasrdd.imagery.video import Frame, FrameInFile
from kerasrdd.imagery.windows import Span, Window
from kerasrdd.record import Bands, Stretch

LARGEST_PREVIEW = 4096  # pixels; a raster is drawn no larger


@dataclass(frozen=True)
class ImageFile:
    """A file that is read again when needed, so that a long list of results holds no pixels."""

    path: Path | SpooledImage
    bands: Bands
    stretch: Stretch
    lossy: bool

    def read(self, rows: slice, cols: slice) -> np.ndarray:
        return self.open().read(Window(Span(rows), Span(cols)))

    def preview(self) -> np.ndarray:
        scene = self.open()
        scale = min(1.0, LARGEST_PREVIEW / max(scene.shape)) if scene.windowed else 1.0
        return scene.read(scale=scale)

    def open(self) -> Scene:
        return open_scene(self.path, self.bands, self.stretch)


def attach_source(found: Detections, scene: Scene, source: Any = None) -> Detections:
    """Ties detections to the scene that they were found in, and to what that was opened from."""
    if isinstance(scene, SquaredScene):
        found.boxes = scene.boxes_in_source(found.boxes)
        scene = scene.source
    found.shape, found.georeference = scene.shape, scene.georeference
    if isinstance(source, Frame):
        found.path, found.frame, found.time = source.path, source.number, source.time
        found.image = FrameInFile(source.path.absolute(), source.number)
    elif scene.path is None:
        found.image = scene.read
    else:
        spooled = isinstance(source, SpooledImage)
        found.path = None if spooled else scene.path
        place = source if spooled else scene.path.absolute()
        file = ImageFile(place, scene.bands, scene.given_stretch, scene.lossy)
        found.source, found.image = file, file.preview
    return found
