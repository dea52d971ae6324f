"""Generated rasters, for the tests of pixels and maps."""

import numpy as np
import rasterio
from affine import Affine

from kerasrdd import Detections
from kerasrdd.imagery.opening import open_scene
from kerasrdd.inference.attaching import attach_source

UTM = "EPSG:32631"
NORTH_UP = Affine(0.5, 0, 500_000, 0, -0.5, 5_750_000)
TURNED = NORTH_UP @ Affine.rotation(25)


def write_raster(path, pixels, **options):
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    if not {"gcps", "rpcs"} & set(options):
        options = {"crs": UTM, "transform": TURNED} | options
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=bands.dtype, **options
    ) as file:
        file.write(bands)
    return path


def found_in(path, boxes, score=0.9):
    found = Detections(boxes, np.full(len(boxes), score), np.zeros(len(boxes), int), ["ship"])
    return attach_source(found, open_scene(path))


def speckled_sea(seed=0, shape=(300, 400)):
    """Returns 8-bit radar from 1 up, with two ships that are saturated but for their rims."""
    sea = np.random.default_rng(seed).rayleigh(20, shape).clip(1, 200).astype(np.uint8)
    sea[99:121, 149:231] = sea[199:261, 299:316] = 180
    sea[100:120, 150:230] = sea[200:260, 300:315] = 255
    return sea
