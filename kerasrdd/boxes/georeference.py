"""Where an image's pixels lie on the Earth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

WGS84 = "OGC:CRS84"  # longitude first, as GeoJSON has it
EQUATORIAL_RADIUS, ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014


@dataclass(frozen=True)
class Georeference:
    """A raster's coordinate system, and its affine transform or its ground control points."""

    crs: Any
    transform: Any

    def to_lonlat(self, points: np.ndarray) -> np.ndarray:
        """Returns the longitude and latitude (..., 2) of pixel positions (..., 2)."""
        from rasterio import transform, warp

        x, y = np.reshape(points, (-1, 2)).T
        if not len(x):
            return np.zeros(np.shape(points))
        x, y = transform.xy(self.transform, y, x, offset="ul")
        return np.transpose(warp.transform(self.crs, WGS84, x, y)).reshape(np.shape(points))

    def to_pixels(self, points: np.ndarray, crs: Any = WGS84) -> np.ndarray:
        """Returns the pixel positions (N, 2) of map coordinates (N, 2)."""
        from rasterio import transform, warp

        x, y = warp.transform(crs, self.crs, *points.T)
        return np.transpose(transform.rowcol(self.transform, x, y, op=np.positive)[::-1])

    def metres_per_pixel(self, shape: tuple[int, ...]) -> float:
        """Returns the root of the ground area of the pixel at an image's centre."""
        middle = np.array(shape[1::-1]) / 2
        here, *beside = self.to_lonlat(middle + np.array([[0, 0], [1, 0], [0, 1]]))
        return float(np.sqrt(abs(np.linalg.det(metres_between(here, np.array(beside))))))


def metres_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Returns the way east and north (..., 2) between nearby longitudes and latitudes."""
    east, north = np.moveaxis(np.radians((end - start + 180) % 360 - 180), -1, 0)
    latitude = np.radians(start[..., 1] + end[..., 1]) / 2
    squash = 1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    across = EQUATORIAL_RADIUS / np.sqrt(squash)
    along = across * (1 - ECCENTRICITY_SQUARED) / squash
    return np.stack([east * across * np.cos(latitude), north * along], axis=-1)
