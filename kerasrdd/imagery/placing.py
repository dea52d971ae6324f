"""Finds an image's georeference, in its own file or in the files beside it."""

import math
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.files import read_text
from kerasrdd.imagery.georeference import WGS84, Georeference
from kerasrdd.imagery.sidecars import beside
from kerasrdd.imagery.transforms import spans_an_area

LARGEST_SIDECAR = 2**20  # bytes


def raster_georeference(file: Any, path: Path) -> Georeference | None:
    """Returns the best that an open rasterio dataset, or its sidecars, have to place it by."""
    transform = None if file.transform.is_identity else file.transform
    world = world_file(path)
    if world and world.name.lower() in {Path(name).name.lower() for name in file.files}:
        transform = None  # GDAL took it from there, and misreads a byte-order mark
    points, points_crs = file.gcps
    # A NITF's transform comes from four rounded corners. Elsewhere a transform means that the
    # image was rectified, and any RPCs are left over from before.
    if not (transform and file.driver == "NITF" and file.rpcs):
        placed = map_georeference(path, file.shape, file.crs, transform)
        if placed:
            return placed
    if file.rpcs:
        return Georeference(WGS84, file.rpcs, file.shape)
    if _is_on_earth(points_crs) and spans_an_area(points):
        return Georeference(points_crs, points, file.shape)
    return None


def map_georeference(
    path: Path, shape: tuple[int, int], crs: Any = None, transform: Any = None
) -> Georeference | None:
    """Returns a georeference, with what is not given taken from a world file and a `.prj`."""
    transform = transform or _world_transform(path)
    if transform is None or transform.is_degenerate:
        return None
    crs = crs or _projection(path)
    return Georeference(crs, transform, shape) if _is_on_earth(crs) else None


def world_file(path: Path) -> Path | None:
    """Returns the world file beside an image: for `a.png`, `a.pgw`, `a.pngw` or `a.wld`."""
    suffix = path.suffix.lower()
    return beside(path, (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld")) if suffix else None


def _world_transform(path: Path) -> Any:
    file = world_file(path)
    if file is None:
        return None
    from rasterio import Affine

    words = read_text(file, LARGEST_SIDECAR).replace(",", ".").split()
    try:
        a, d, b, e, x, y = numbers = [float(word) for word in words[:6]]
    except ValueError as error:
        raise InputError(f"{file}: a world file must hold six numbers") from error
    if not all(map(math.isfinite, numbers)) or a * e == b * d:
        raise InputError(f"{file}: these six numbers give a pixel no area")
    # Its x and y are of the first pixel's centre, and ours of that pixel's corner.
    return Affine(a, b, x - (a + b) / 2, d, e, y - (d + e) / 2)


def _projection(path: Path) -> Any:
    file = beside(path, (".prj", f"{path.suffix}.prj"))
    if file is None:
        return None
    import rasterio

    try:
        with rasterio.Env():  # WKT alone: GDAL's general parser would fetch an address
            return rasterio.CRS.from_wkt(read_text(file, LARGEST_SIDECAR).strip())
    except rasterio.errors.CRSError as error:
        raise InputError(f"{file}: not a coordinate system in WKT") from error


def _is_on_earth(crs: Any) -> bool:
    """A local, engineering system has no longitude or latitude."""
    return bool(crs and (crs.is_projected or crs.is_geographic))
