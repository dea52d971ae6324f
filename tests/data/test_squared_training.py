"""Training sees a raster in degrees as `detect` does."""

from types import SimpleNamespace

import cv2
import numpy as np
from affine import Affine
from helpers import paint
from rasters import write_raster

from kerasrdd import make_dataset
from kerasrdd.boxes import to_corners
from kerasrdd.boxes.codings import HISRDDAnchors
from kerasrdd.record import Record


def test_labels_and_pixels_are_squared_together(tmp_path):
    ship = [[150, 140, 120, 30, 0.6]]
    pixels = cv2.resize(paint(ship, 300, 320), (320, 150), interpolation=cv2.INTER_AREA)
    degrees = {"crs": "EPSG:4326", "transform": Affine(1e-5, 0, 5, 0, -1e-5, 60)}
    path = write_raster(tmp_path / "a.tif", pixels, **degrees)
    dataset = make_dataset([path], [to_corners(ship) * (1, 0.5)], [["ship"]])
    model = SimpleNamespace(record=Record(("ship",)), anchors=HISRDDAnchors((32,), ((1.0, 1.0),)))
    (image,), targets = dataset.batches(model, 1, False, 0).batch(0)
    box = targets["boxes"][0, :1]
    np.testing.assert_allclose(box, np.multiply(ship, [0.5**0.5] * 4 + [1]), rtol=0.01)
    assert np.mean((image > 127) != (paint(box, *image.shape[:2]) > 0)) < 0.002
