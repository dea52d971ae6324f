"""Polygons in map coordinates, as a GIS saves them, and where they lie in a raster."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.formats.base import Reading, Shape
from kerasrdd.formats.common.outlines import Part, joined
from kerasrdd.formats.objects import LabelledObject, outlined, parse_name, parse_numbers
from kerasrdd.imagery.georeference import WGS84, Georeference

CLASS_KEYS = (
    *("class", "class_name", "classname", "label", "category", "type"),
    *("class_id", "classid", "category_id", "label_id", "type_id", "cls"),
)
OTHER_KEYS = {
    *("id", "fid", "gid", "objectid", "ogc_fid", "osm_id", "difficult", "score"),
    *("area", "length", "width", "height", "year"),
}
FEWEST_SERIALS = 6  # so many whole numbers, all different, count the features and are no classes
UNNAMED = "object"
FOOTPRINT_MARGIN = 0.05  # of its size, for sides that bend between the points that are measured

Properties = dict[str, Any]
Feature = tuple[Any, Properties]  # a geometry as GeoJSON has it, and its properties


class Polygons(NamedTuple):
    """One feature."""

    where: str
    name: str
    difficult: bool
    rings: list[np.ndarray]


class Layer:
    """A file's features, in one coordinate system."""

    def __init__(
        self,
        where: str,
        crs: Any,
        features: Sequence[Feature],
        reading: Reading,
        name: str = UNNAMED,
    ) -> None:
        self.where, self.crs, self.unnamed = where, crs, name
        self.class_key = _class_key([properties for _, properties in features], where)
        read = partial(self._polygons, reading)
        self.features = reading.each(f"{where}: feature", enumerate(features, start=1), read)

    def _polygons(self, reading: Reading, feature: Feature, where: str) -> Polygons | None:
        geometry, properties = feature
        rings = [_ring(points, where) for points in _outer_rings(geometry)]
        if not rings:
            reading.skip(where, geometry["type"] if geometry else "feature without geometry")
            return None
        if self.crs == WGS84 and any((np.abs(ring) > (360, 90)).any() for ring in rings):
            raise InputError(f"{where}: not longitude and latitude, and the file names no CRS")
        name = parse_name(properties.get(self.class_key), where) if self.class_key else self.unnamed
        return Polygons(where, name, properties.get("difficult") in (1, "1", "true"), rings)

    def over(self, place: Georeference, shape: Shape) -> dict[int, list[LabelledObject]]:
        """Returns, by their features' numbers, the objects that reach into a raster."""
        if not self.features:
            return {}
        try:
            near = sorted(set(self._index.query(footprints(place, shape))[1].tolist()))
            rings = [ring for number in near for ring in self.features[number].rings]
            pixels = place.to_pixels(np.concatenate(rings), self.crs) if rings else np.zeros((0, 2))
        except Exception as error:  # PROJ's errors have no public base class
            raise InputError(f"{self.where}: can't be placed on the raster: {error}") from error
        outlines = iter(np.split(pixels, np.cumsum(list(map(len, rings)))))
        found = {}
        for number in near:
            feature = self.features[number]
            objects = _objects(feature, [next(outlines) for _ in feature.rings])
            if inside := [labelled for labelled in objects if _reaches_into(labelled, shape)]:
                found[number] = inside
        return found

    @cached_property
    def _index(self) -> Any:
        """Finds features by longitude and latitude, so that a raster costs only its own."""
        import shapely
        from rasterio import warp

        outlines = [np.concatenate(feature.rings) for feature in self.features]
        starts = np.cumsum([0, *map(len, outlines)])[:-1]
        points = np.transpose(warp.transform(self.crs, WGS84, *np.concatenate(outlines).T))
        low = np.minimum.reduceat(points, starts)
        high = np.maximum.reduceat(points, starts)
        return shapely.STRtree(shapely.box(*low.T, *high.T))


def _outer_rings(geometry: Any) -> list[Any]:
    kind = geometry["type"] if geometry else None
    if kind == "GeometryCollection":
        return [ring for part in geometry["geometries"] for ring in _outer_rings(part)]
    if kind not in ("Polygon", "MultiPolygon"):
        return []
    parts = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
    return [part[0] for part in parts if part]


def _ring(points: Iterable[Sequence[Any]], where: str) -> np.ndarray:
    values = parse_numbers([value for x, y, *_ in points for value in (x, y)], where)
    if len(values) < 6:
        raise InputError(f"{where}: a polygon needs three points or more")
    return np.reshape(values, (-1, 2))


def _objects(feature: Polygons, outlines: list[np.ndarray]) -> list[LabelledObject]:
    parts = []
    for outline in (points.ravel().tolist() for points in outlines if np.isfinite(points).all()):
        found = outlined(feature.name, outline, feature.where)
        parts.append(Part(found._replace(difficult=feature.difficult), outline, feature.where))
    return joined(parts)


def _reaches_into(found: LabelledObject, shape: Shape) -> bool:
    left, top, right, bottom = found.envelope()
    return right > 0 and bottom > 0 and left < shape[1] and top < shape[0]


def footprints(place: Georeference, shape: Shape) -> Any:
    """Returns boxes of longitude and latitude that cover a raster, either side of 180 degrees."""
    import shapely

    steps = np.linspace(0, 1, 5)
    grid = np.stack(np.meshgrid(steps * shape[1], steps * shape[0]), axis=-1).reshape(-1, 2)
    try:
        points = place.to_lonlat(grid)
    except Exception:  # a corner is off the Earth; PROJ's errors have no public base class
        points = np.full((1, 2), np.nan)
    points[:, 0] = points[0, 0] + (points[:, 0] - points[0, 0] + 180) % 360 - 180
    size = np.ptp(points, axis=0)
    if not size[0] < 170:  # it holds a pole, or much of the world
        return [shapely.box(-720, -90, 720, 90)]
    west, south = points.min(axis=0) - FOOTPRINT_MARGIN * size
    east, north = points.max(axis=0) + FOOTPRINT_MARGIN * size
    return [shapely.box(west + turn, south, east + turn, north) for turn in (-360, 0, 360)]


def _class_key(rows: list[Properties], where: str) -> str | None:
    """Returns the property of a usual name; or else the only text; or else the only code."""
    columns: dict[str, list[Any]] = defaultdict(list)
    for row in rows:
        for key, value in row.items():
            if value is not None:
                columns[key].append(value)
    keys = {key.lower(): key for key in columns}
    if known := next((keys[key] for key in CLASS_KEYS if key in keys), None):
        return known
    others = {key: values for key, values in columns.items() if key.lower() not in OTHER_KEYS}
    candidates = [key for key, values in others.items() if any(type(v) is str for v in values)]
    candidates = candidates or [key for key, values in others.items() if _are_codes(values)]
    if len(candidates) > 1:
        listed = ", ".join(sorted(candidates))
        raise InputError(f"{where}: which of {listed} is the class? Name that property 'class'")
    return next(iter(candidates), None)


def _are_codes(values: list[Any]) -> bool:
    if not all(type(value) is int for value in values):
        return False
    return len(values) < FEWEST_SERIALS or len(set(values)) < len(values)
