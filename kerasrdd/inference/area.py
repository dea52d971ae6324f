"""The part of the ground, or of an image, that a search is kept to."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import check_file, expand_home, read_json
from kerasrdd.formats import geojson, gis
from kerasrdd.formats.common.layers import footprints
from kerasrdd.formats.objects import fields_of
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.squared import SquaredScene
from kerasrdd.imagery.transforms import WGS84, reprojected, unwrapped

SEGMENTS = 64  # to a shape's longer side, since a straight line on one map bends on another


@dataclass(frozen=True)
class Area:
    """Shapely's polygons in longitude and latitude, or else `in_pixels`. Messages use `title`."""

    title: str
    shape: Any
    in_pixels: bool = False

    def __repr__(self) -> str:
        return f"Area({self.shape.wkb_hex}, in_pixels={self.in_pixels})"

    def within(self, scene: Scene) -> Any:
        """Returns the polygons that it covers of a scene, in that scene's pixels; perhaps empty."""
        import shapely

        if isinstance(scene, SquaredScene):
            return shapely.transform(self.within(scene.source), scene.from_source)
        shape = self.shape if self.in_pixels else self._placed_on(scene)
        return _polygons_of([shape & shapely.box(0, 0, *scene.shape[::-1])])

    def outside_error(self, images: list[Path | None]) -> InputError:
        which = f"all {len(images)} images" if len(images) > 1 else images[0] or "the image"
        return InputError(f"{self.title} lies outside {which}")

    def _placed_on(self, scene: Scene) -> Any:
        import shapely

        place = scene.georeference
        if place is None:
            raise InputError(
                f"{scene.path or 'the image'}: has no georeference to place {self.title} by; "
                "give the area in pixels, as left,top,right,bottom"
            )
        # Far parts are cut off first, since the raster's map may not reach them.
        near = _polygons_of(shapely.intersection(self.shape, footprints(place, scene.shape)))
        return _polygons_of(
            [shapely.transform(_in_segments(p), place.to_pixels) for p in near.geoms]
        )


def read_area(area: Any) -> Area:
    """Returns the area that a file, a shape or four numbers give. `Detector.detect` lists them."""
    if isinstance(area, Area):
        return area
    if isinstance(area, str | os.PathLike):
        path = expand_home(area)
        return _on_earth(f"the area {path}", _layers_of_file(path))
    if hasattr(area, "__geo_interface__") or isinstance(area, dict):
        with fields_of("the area"):
            geometries = _geometries(getattr(area, "__geo_interface__", area))
        crs = getattr(area, "crs", None)  # GeoPandas has one
        return _on_earth("the area", [(crs.to_wkt() if crs else WGS84, geometries)])
    return _pixel_box(area)


def _pixel_box(numbers: Any) -> Area:
    import shapely

    try:
        left, top, right, bottom = edges = [float(number) for number in numbers]
    except (TypeError, ValueError) as error:
        raise InputError(
            "an area is a file of polygons, a shape, or left, top, right and bottom in pixels"
        ) from error
    title = f"the area {','.join(f'{edge:g}' for edge in edges)}"
    if not (np.isfinite(edges).all() and left < right and top < bottom):
        raise InputError(f"{title} is empty: give left, top, right and bottom, in pixels")
    return Area(title, shapely.box(left, top, right, bottom), in_pixels=True)


def _layers_of_file(path: Path) -> list[tuple[Any, list[Any]]]:
    """Returns each layer's coordinate system, and its geometries as GeoJSON has them."""
    check_file(path)
    if path.suffix.lower() in gis.SIGNATURES:
        tables = gis.read_tables(path).values()
        return [(crs, [geometry for geometry, _ in features]) for crs, features in tables]
    if path.suffix.lower() not in (".geojson", ".json"):
        raise InputError(f"{path}: an area's file must end in .geojson, .gpkg or .shp")
    content = read_json(path)
    with fields_of(path):
        return [(geojson.crs_of(content, path), _geometries(content))]


def _geometries(content: dict[str, Any]) -> list[Any]:
    if content["type"] == "FeatureCollection":
        return [feature["geometry"] for feature in content["features"]]
    return [content["geometry"] if content["type"] == "Feature" else content]


def _on_earth(title: str, layers: list[tuple[Any, list[Any]]]) -> Area:
    import shapely

    parts = []
    try:
        for crs, geometries in layers:
            shapes = [shapely.geometry.shape(geometry) for geometry in geometries if geometry]
            parts += [_in_degrees(polygon, crs) for polygon in _polygons_of(shapes).geoms]
    except Exception as error:  # neither PROJ's errors nor GEOS's have a useful base class
        raise InputError(f"{title} can't be placed on the Earth: {error}") from error
    if not parts:
        raise InputError(f"{title} holds no polygon")
    if not (np.abs(shapely.total_bounds(parts)) <= (540, 90, 540, 90)).all():
        raise InputError(f"{title} is not in longitude and latitude, and names no CRS")
    return Area(title, _polygons_of(parts))


def _in_degrees(polygon: Any, crs: Any) -> Any:
    import shapely
    from rasterio import CRS

    if crs == WGS84:
        return polygon

    def to_lonlat(points: np.ndarray) -> np.ndarray:
        lonlat = reprojected(points, crs, WGS84)
        middle = reprojected(points.mean(axis=0, keepdims=True), crs, WGS84)
        return lonlat if CRS.from_user_input(crs).is_geographic else unwrapped(lonlat, middle[0, 0])

    return shapely.transform(_in_segments(polygon), to_lonlat)


def _in_segments(polygon: Any) -> Any:
    left, top, right, bottom = polygon.bounds
    return polygon.segmentize(max(right - left, bottom - top) / SEGMENTS)


def _polygons_of(shapes: Any) -> Any:
    """Returns one valid multipolygon of whatever has an area among `shapes`."""
    import shapely

    valid = shapely.make_valid(np.array(shapes, object))
    parts = shapely.get_parts(shapely.get_parts(valid))  # a collection may hold multipolygons
    united = shapely.union_all(parts[shapely.area(parts) > 0])
    return shapely.MultiPolygon(shapely.get_parts(united).tolist())
