"""GeoJSON polygons, as a GIS saves them."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import read_json
from kerasrdd.formats.objects import (
    LabelledObject,
    Notes,
    fields_of,
    outlined,
    parse_name,
    parse_numbers,
)
from kerasrdd.imagery.georeference import WGS84, Georeference

CLASS_KEYS = ("class", "class_name", "classname", "label", "category", "type")
UNNAMED = "object"


class Layer(NamedTuple):
    """A file's polygons. `points` (N, 2) holds their outlines, which begin at `starts`."""

    path: Path
    crs: str
    names: list[str]
    points: np.ndarray
    starts: np.ndarray

    def over(self, place: Georeference, shape: tuple[int, int]) -> dict[int, LabelledObject]:
        """Returns, by their numbers, the polygons that reach into a raster, in its pixels."""
        if not self.names:
            return {}
        try:
            pixels = place.to_pixels(self.points, self.crs)
        except Exception as error:  # PROJ's errors have no public base class
            raise InputError(f"{self.path}: can't be placed on the raster: {error}") from error
        low, high = (edge.reduceat(pixels, self.starts) for edge in (np.minimum, np.maximum))
        inside = np.flatnonzero(((high > 0) & (low < shape[::-1])).all(axis=1)).tolist()
        ends = [*self.starts[1:], len(pixels)]
        return {
            i: outlined(
                self.names[i],
                pixels[self.starts[i] : ends[i]].ravel().tolist(),
                f"{self.path}: polygon {i + 1}",
            )
            for i in inside
        }


def read(path: Path, notes: Notes) -> Layer:
    content, names, outlines = read_json(path), [], []
    with fields_of(path):
        features = [content] if content["type"] == "Feature" else list(content["features"])
        crs = _crs(content, path)
        key = _class_key([feature.get("properties") or {} for feature in features], path)
    for number, feature in enumerate(features, start=1):
        where = f"{path}: feature {number}"
        with fields_of(where):
            geometry = feature["geometry"] or {"type": "feature without geometry"}
            if geometry["type"] not in ("Polygon", "MultiPolygon") or not geometry["coordinates"]:
                notes.skip(where, geometry["type"])
                continue
            parts = geometry["coordinates"]
            rings = [part[0] for part in ([parts] if geometry["type"] == "Polygon" else parts)]
            values = [value for ring in rings for x, y, *_ in ring for value in (x, y)]
            outline = np.reshape(parse_numbers(values, where), (-1, 2))
            if len(outline) < 3:
                raise InputError(f"{where}: a polygon needs three points or more")
            if crs == WGS84 and (np.abs(outline) > (360, 90)).any():
                raise InputError(f"{where}: not longitude and latitude, and the file names no CRS")
            outlines.append(outline)
            names.append(
                parse_name((feature["properties"] or {}).get(key), where) if key else UNNAMED
            )
    starts = np.cumsum([0, *map(len, outlines)])[:-1]
    return Layer(path, crs, names, np.concatenate([np.zeros((0, 2)), *outlines]), starts)


def _crs(content: dict[str, Any], path: Path) -> str:
    """RFC 7946 has no `crs`, but GDAL and QGIS write one for a projected layer."""
    name = content["crs"]["properties"]["name"] if content.get("crs") else WGS84
    if name.upper().endswith("CRS84"):
        return WGS84
    # Only a code goes to GDAL, which would fetch an address or open a file.
    if not (code := re.fullmatch(r"(?i).*(EPSG|ESRI)[:/].*?(\d+)", name[:200])):
        raise InputError(f"{path}: its crs {name[:80]!r} is not an EPSG code")
    return f"{code[1]}:{code[2]}"


def _class_key(properties: list[dict[str, Any]], path: Path) -> str | None:
    keys = {key.lower(): key for row in properties for key in row}
    if known := next((keys[key] for key in CLASS_KEYS if key in keys), None):
        return known
    texts = {key for row in properties for key, value in row.items() if isinstance(value, str)}
    texts -= {keys.get("id"), keys.get("fid")}
    if len(texts) > 1:
        listed = ", ".join(sorted(texts))
        raise InputError(f"{path}: which of {listed} is the class? Name that property 'class'")
    return next(iter(texts), None)
