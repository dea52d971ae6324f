"""The three ways in which a raster ties its pixels to a map. Points are (N, 2), x first."""

import atexit
from abc import ABC, abstractmethod
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

WGS84 = "OGC:CRS84"  # longitude first, as GeoJSON has it
MOST_CONTROL_POINTS = 1024  # a spline's cost grows with the cube of their number
RPC_OPTIONS = {"RPC_PIXEL_ERROR_THRESHOLD": "0.0001", "RPC_MAX_ITERATIONS": "50"}


class MapTransform(ABC):
    """Leads between an image's pixels and coordinates in `crs`."""

    crs: Any

    @abstractmethod
    def to_map(self, pixels: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def to_pixels(self, points: np.ndarray) -> np.ndarray: ...


class AffineTransform(MapTransform):
    def __init__(self, crs: Any, affine: Any, shape: tuple[int, int]) -> None:
        from rasterio import CRS

        self.crs, self.affine = CRS.from_user_input(crs), affine
        self.middle = self.to_map(np.array([shape[::-1]]) / 2)[0]

    def to_map(self, pixels: np.ndarray) -> np.ndarray:
        return _applied(self.affine, pixels)

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        if self.crs.is_geographic:
            points = unwrapped(points, self.middle[0])
        return _applied(~self.affine, points)


class CurvedTransform(MapTransform):
    """One of GDAL's, which holds only near the pixels that it was fitted to.

    Attributes:
        known: Pixels that span those.
        height: Above the ellipsoid, in metres.
    """

    known: np.ndarray
    height = 0.0

    @abstractmethod
    def new_transformer(self) -> Any: ...

    def to_map(self, pixels: np.ndarray) -> np.ndarray:
        cols, rows = pixels.T
        return np.column_stack(_transformer(self).xy(rows, cols, self.height, offset="ul"))

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        # Far away a curve may fold back onto the image, so a plane answers there.
        pixels = _homogeneous(points) @ self._plane
        reach = np.ptp(self.known, axis=0).max()
        near = (np.abs(pixels - self.known.mean(axis=0)) < reach).all(axis=1)
        if near.any():
            rows, cols = _transformer(self).rowcol(*points[near].T, self.height, op=np.positive)
            pixels[near] = np.column_stack([cols, rows])
        return pixels

    @cached_property
    def _plane(self) -> np.ndarray:
        return np.linalg.lstsq(_homogeneous(self.to_map(self.known)), self.known)[0]


class SplineTransform(CurvedTransform):
    """A thin-plate spline through ground control points.

    It is fitted on a map centred on them, which has no seam at the antimeridian or at a pole.
    """

    def __init__(self, crs: Any, points: list[Any], shape: tuple[int, int]) -> None:
        rows = np.array([(point.col, point.row, point.x, point.y) for point in points], float)
        _, distinct = np.unique(rows[:, :2], axis=0, return_index=True)
        chosen = np.random.default_rng(0).permutation(distinct)[:MOST_CONTROL_POINTS]
        self.pixels, places = rows[chosen, :2], rows[chosen, 2:]
        self.known = np.concatenate([self.pixels, [(0, 0), shape[::-1]]])
        self.crs = crs
        if crs.is_geographic:
            middle = np.linalg.norm(self.pixels - self.pixels.mean(axis=0), axis=1).argmin()
            longitude, latitude = reprojected(places[[middle]], crs, WGS84)[0]
            self.crs = f"+proj=aeqd +lon_0={longitude} +lat_0={latitude} +datum=WGS84"
        self.places = reprojected(places, crs, self.crs)

    def new_transformer(self) -> Any:
        from rasterio.control import GroundControlPoint
        from rasterio.transform import GCPTransformer

        pairs = zip(self.pixels.tolist(), self.places.tolist(), strict=True)
        points = [GroundControlPoint(row, col, x, y) for (col, row), (x, y) in pairs]
        return GCPTransformer(points, tps=True)


class RpcTransform(CurvedTransform):
    """A sensor's rational polynomials, on level ground at the height that they are centred on."""

    crs = WGS84

    def __init__(self, rpcs: Any) -> None:
        self.rpcs, self.height = rpcs, rpcs.height_off
        signs = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        self.known = (rpcs.samp_off, rpcs.line_off) + signs * (rpcs.samp_scale, rpcs.line_scale)

    def new_transformer(self) -> Any:
        from rasterio.transform import RPCTransformer

        return RPCTransformer(self.rpcs, **RPC_OPTIONS)

    def to_map(self, pixels: np.ndarray) -> np.ndarray:
        return unwrapped(super().to_map(pixels), self.rpcs.long_off)

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        return super().to_pixels(unwrapped(points, self.rpcs.long_off))


def map_transform(crs: Any, description: Any, shape: tuple[int, int]) -> MapTransform:
    """Returns the transform for rasterio's affine matrix, RPCs or list of control points."""
    from rasterio import CRS, Affine
    from rasterio.rpc import RPC

    if isinstance(description, Affine):
        return AffineTransform(crs, description, shape)
    if isinstance(description, RPC):
        return RpcTransform(description)
    return SplineTransform(CRS.from_user_input(crs), description, shape)


def spans_an_area(points: list[Any]) -> bool:
    """Whether control points are enough to place an image by: three, and not in a line."""
    pixels = np.array([(point.col, point.row) for point in points]).reshape(-1, 2)
    return len(pixels) >= 3 and bool(np.linalg.matrix_rank(pixels - pixels[0]) == 2)


def reprojected(points: np.ndarray, source: Any, target: Any) -> np.ndarray:
    from rasterio import warp

    return np.column_stack(warp.transform(source, target, *points.T))


def unwrapped(lonlat: np.ndarray, longitude: float | np.ndarray) -> np.ndarray:
    """Returns places (..., 2) with their longitudes within 180 degrees of `longitude`."""
    result = np.array(lonlat, float)
    result[..., 0] -= 360 * np.round((result[..., 0] - longitude) / 360)
    return result


@lru_cache(maxsize=8)  # kept apart from the transforms, so that those can be copied and pickled
def _transformer(transform: CurvedTransform) -> Any:
    return transform.new_transformer()


atexit.register(_transformer.cache_clear)  # rasterio can't close one once Python is shutting down


def _applied(affine: Any, points: np.ndarray) -> np.ndarray:
    return _homogeneous(points) @ np.reshape(affine[:6], (2, 3)).T


def _homogeneous(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])
