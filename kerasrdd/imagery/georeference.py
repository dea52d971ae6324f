"""Where an image's pixels lie on the Earth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kerasrdd.imagery.ground import squaring_matrix
from kerasrdd.imagery.transforms import WGS84, MapTransform, map_transform, reprojected

EQUATORIAL_RADIUS, ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014
HIGHEST_LATITUDE = 89  # beyond it, east and north turn too quickly to measure a pixel by


@dataclass(frozen=True)
class Georeference:
    """Leads between an image's pixels and the Earth.

    Attributes:
        crs: The coordinate system that `transform` leads to.
        transform: rasterio's affine matrix, its RPCs, or a list of its ground control points.
        shape: The image's height and width.

    Example:
        >>> found.georeference.to_lonlat(found.boxes[:, :2])
    """

    crs: Any
    transform: Any
    shape: tuple[int, int] = (0, 0)

    def to_lonlat(self, points: np.ndarray) -> np.ndarray:
        """Returns the longitude and latitude (..., 2) of pixel positions (..., 2)."""
        pixels = np.reshape(points, (-1, 2)).astype(float)
        if not len(pixels):
            return np.zeros(np.shape(points))
        lonlat = reprojected(self._map.to_map(pixels), self._map.crs, WGS84)
        return lonlat.reshape(np.shape(points))

    def to_pixels(self, points: np.ndarray, crs: Any = WGS84) -> np.ndarray:
        """Returns the pixel positions (N, 2) of map coordinates (N, 2)."""
        if not len(points):
            return np.zeros((0, 2))
        return self._map.to_pixels(reprojected(points, crs, self._map.crs))

    @property
    def metres_per_pixel(self) -> float:
        """The root of the ground area of the pixel at the image's centre."""
        return float(np.sqrt(abs(np.linalg.det(self._ground_steps))))

    @cached_property
    def squaring(self) -> np.ndarray | None:
        """The matrix (2, 2) that makes that pixel square on the ground; None if it is."""
        return squaring_matrix(self._ground_steps)

    @cached_property
    def _map(self) -> MapTransform:
        return map_transform(self.crs, self.transform, self.shape)

    @cached_property
    def _ground_steps(self) -> np.ndarray:
        middle = np.array(self.shape[::-1]) / 2
        try:
            here, *beside = self.to_lonlat(middle + np.array([[0, 0], [1, 0], [0, 1]]))
        except Exception:  # off its map; PROJ's errors have no public base class
            return np.zeros((2, 2))
        if HIGHEST_LATITUDE < abs(here[1]) <= 90:
            here, *beside = reprojected(np.array([here, *beside]), WGS84, _polar_map(here[1]))
            return np.array(beside) - here
        return metres_between(here, np.array(beside))


def _polar_map(latitude: float) -> str:
    return f"+proj=aeqd +lat_0={np.sign(latitude) * 90} +datum=WGS84"


def metres_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Returns the way east and north (..., 2) between nearby longitudes and latitudes."""
    east, north = np.moveaxis(np.radians((end - start + 180) % 360 - 180), -1, 0)
    latitude = np.radians(start[..., 1] + end[..., 1]) / 2
    squash = 1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    across = EQUATORIAL_RADIUS / np.sqrt(squash)
    along = across * (1 - ECCENTRICITY_SQUARED) / squash
    return np.stack([east * across * np.cos(latitude), north * along], axis=-1)
