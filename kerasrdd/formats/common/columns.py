"""A result as named columns with a row for each box: what tables and layers are made of."""

from typing import Any

import numpy as np

from kerasrdd.image_boxes import ImageBoxes
from kerasrdd.imagery.georeference import metres_between
from kerasrdd.imagery.transforms import WGS84, AffineTransform, reprojected, unwrapped

Columns = dict[str, np.ndarray]

BOX_COLUMNS = ["cx", "cy", "w", "h", "angle"]
CORNER_COLUMNS = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]
GROUND_COLUMNS = ["length_m", "width_m", "bearing"]


def table_columns(found: ImageBoxes) -> Columns:
    """Returns every column that this result has values for."""
    columns = _names_and_scores(found)
    columns |= zip(BOX_COLUMNS, found.boxes.T, strict=True)
    columns |= zip(CORNER_COLUMNS, found.corners.reshape(-1, 8).T, strict=True)
    if found.georeference is not None:
        columns |= _centres_on_map(found) | ground_columns(found)
    return columns | _further_columns(found)


def layer_columns(found: ImageBoxes) -> Columns:
    """Returns the columns that go beside an outline."""
    sizes = ground_columns(found) if found.georeference else {}
    return _names_and_scores(found) | sizes | _further_columns(found)


def ground_columns(found: ImageBoxes) -> Columns:
    """Returns sizes in metres, and the long side's degrees clockwise from true north."""
    assert found.georeference is not None
    rings = found.georeference.to_lonlat(found.footprints)
    sides = metres_between(rings[:, :2], rings[:, 1:3])
    lengths = np.linalg.norm(sides, axis=2)
    east, north = sides[np.arange(len(sides)), lengths.argmax(axis=1)].T
    bearings = np.degrees(np.arctan2(east, north)).round(2) % 180
    values = np.round([lengths.max(axis=1), lengths.min(axis=1), bearings], 3)
    return dict(zip(GROUND_COLUMNS, values, strict=True))


def own_crs(found: ImageBoxes) -> Any:
    """Returns the raster's coordinate system, as rasterio's `CRS`."""
    from rasterio import CRS

    assert found.georeference is not None
    crs = found.georeference.crs
    return (
        CRS.from_epsg(4326) if isinstance(crs, str) and crs == WGS84 else CRS.from_user_input(crs)
    )


def on_map(found: ImageBoxes, shapes: np.ndarray, crs: Any) -> np.ndarray:
    """Returns where shapes (N, K, 2) in the image's pixels lie in a coordinate system."""
    from rasterio import Affine

    place, pixels = found.georeference, shapes.reshape(-1, 2)
    assert place is not None
    if not len(shapes):
        return shapes
    if isinstance(place.transform, Affine) and crs == own_crs(found):
        points = AffineTransform(crs, place.transform, place.shape).to_map(pixels)
    else:
        points = reprojected(place.to_lonlat(pixels), WGS84, crs)
    points = points.reshape(shapes.shape)
    return unwrapped(points, points[:, :1, 0]) if crs.is_geographic else points


def _names_and_scores(found: ImageBoxes) -> Columns:
    return {
        "image": np.full(len(found), str(found.path or ""), object),
        "class": np.array(found.names, object),
        "score": found.scores,
    }


def _centres_on_map(found: ImageBoxes) -> Columns:
    assert found.georeference is not None
    centres, crs = found.boxes[:, :2], own_crs(found)
    longitude, latitude = unwrapped(found.georeference.to_lonlat(centres), 0).T
    x, y = on_map(found, centres[:, None], crs)[:, 0].T
    return {
        "longitude": longitude,
        "latitude": latitude,
        "map_x": x,
        "map_y": y,
        "crs": np.full(len(found), crs.to_string(), object),
    }


def _further_columns(found: ImageBoxes) -> Columns:
    """An extra column of several values a box fits in no cell, and is left out."""
    columns = {}
    if found.frame is not None:
        columns["frame"] = np.full(len(found), found.frame)
        columns["time"] = np.full(len(found), found.time, float)
    extra = {name: np.asarray(column) for name, column in found.extra.items()}
    return columns | {name: column for name, column in extra.items() if column.ndim == 1}
