"""GeoJSON: polygons in longitude and latitude, or in the coordinate system that the file names."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.boxes.overlap import signed_area
from kerasrdd.errors import InputError
from kerasrdd.files import read_json
from kerasrdd.formats.base import Draft, DraftImage, Format, Reading, ResultFormat, Source
from kerasrdd.formats.common.columns import ground_columns
from kerasrdd.formats.common.layer_writing import warn_of_unplaced
from kerasrdd.formats.common.layers import Layer
from kerasrdd.formats.common.maps import MapSource
from kerasrdd.formats.common.mosaic import without_repeats
from kerasrdd.formats.common.tree import Tree, mentions
from kerasrdd.formats.objects import LABEL_ERRORS, fields_of
from kerasrdd.formats.results import Rows, image_of, row_of
from kerasrdd.image_boxes import ImageBoxes
from kerasrdd.imagery.georeference import WGS84

DEGREE_DIGITS = 9  # a tenth of a millimetre

Json = dict[str, Any]


def recognise(path: Path, start: bytes) -> bool:
    return path.suffix.lower() == ".geojson" or b'"FeatureCollection"' in start


def holds_detections(path: Path) -> bool:
    if not mentions(path, b'"score"'):
        return False
    try:
        return all(f["properties"].get("score") is not None for f in read_json(path)["features"])
    except LABEL_ERRORS:
        return False


def read_layers(path: Path, reading: Reading) -> list[Layer]:
    content = read_json(path)
    with fields_of(path):
        features = [content] if content["type"] == "Feature" else list(content["features"])
        rows = [(feature.get("geometry"), feature.get("properties") or {}) for feature in features]
        return [Layer(str(path), crs_of(content, path), rows, reading)]


def crs_of(content: Json, path: Path) -> str:
    """RFC 7946 has no `crs`, but GDAL and QGIS write one for a projected layer."""
    name = content["crs"]["properties"]["name"].strip() if content.get("crs") else WGS84
    if name.upper().endswith("CRS84"):
        return WGS84
    # Only a code goes to GDAL, which would fetch an address or open a file.
    if not (code := re.fullmatch(r"(?i).*(EPSG|ESRI)[:/].*?(\d+)", name[:200])):
        raise InputError(f"{path}: its crs {name[:80]!r} is not an EPSG code")
    return f"{code[1]}:{code[2]}"


def open_files(tree: Tree, files: list[Path]) -> list[Source]:
    return [MapSource(tree, files, "geojson", read_layers)]


def write(draft: Draft) -> dict[str, str]:
    """A file for each raster, so that rasters of one place keep their own labels."""
    if unplaced := [image for image in draft.images if image.georeference is None]:
        raise InputError(f"{unplaced[0].file_name}: has no georeference, which GeoJSON needs")
    return {
        image.file_in("", ".geojson"): _collection(_label_features(image))
        for image in draft.labelled_images()
    }


def _label_features(image: DraftImage) -> list[Json]:
    assert image.georeference is not None
    corners = np.reshape([found.corners for found in image.objects], (-1, 4, 2))
    geometries = _geometries(image.georeference.to_lonlat(corners))
    return [
        _feature(geometry, {"class": found.name, "difficult": found.difficult})
        for found, geometry in zip(image.objects, geometries, strict=True)
    ]


def write_results(draft: Draft) -> dict[str, str]:
    """One layer, with sizes in metres."""
    results = draft.detections or ()
    warn_of_unplaced(results)
    features = (feature for found in without_repeats(results) for feature in _features(found))
    return {"": _collection(features)}


def _features(found: ImageBoxes) -> Iterator[Json]:
    record = found.to_dict()
    scales = {"scales": record["scales"]} if found.scales else {}
    # Pixels must not pass for degrees, so a box that can't be placed has no geometry at all.
    places = _places(found) if found.georeference else [(None, {})] * len(found)
    for detection, (geometry, sizes) in zip(record["detections"], places, strict=True):
        yield _feature(geometry, {"image": record["image"], **detection, **sizes, **scales})


def _places(found: ImageBoxes) -> list[tuple[Any, dict[str, float]]]:
    assert found.georeference is not None
    rings = found.georeference.to_lonlat(found.footprints)
    columns = ground_columns(found)
    rows = np.column_stack(list(columns.values())).tolist()
    sizes = (dict(zip(columns, row, strict=True)) for row in rows)
    return list(zip(_geometries(rings), sizes, strict=True))


def read_results(path: Path, classes: list[str]) -> Rows:
    with fields_of(path):
        for number, feature in enumerate(read_json(path)["features"], start=1):
            properties, where = feature["properties"], f"{path}: feature {number}"
            yield image_of(properties, where), [row_of(properties, where)]


def _feature(geometry: Json | None, properties: Json) -> Json:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _collection(features: Iterable[Json]) -> str:
    lines = ",\n".join(map(json.dumps, features))
    return f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n'


def _geometries(corners: np.ndarray) -> list[Json]:
    """Each ring (N, 4, 2) is unwrapped about its first corner, and made to run anticlockwise."""
    rings = corners.copy()
    first = (rings[:, :1, 0] + 180) % 360 - 180
    rings[..., 0] = first + (rings[..., 0] - first + 180) % 360 - 180
    clockwise = signed_area(*(rings - rings[:, :1]).T) < 0
    rings[clockwise] = rings[clockwise][:, [0, 3, 2, 1]]
    return [_geometry(ring) for ring in rings[:, [0, 1, 2, 3, 0]].round(DEGREE_DIGITS)]


def _geometry(ring: np.ndarray) -> Json:
    if np.abs(ring[:, 0]).max() <= 180:
        return {"type": "Polygon", "coordinates": [ring.tolist()]}
    import shapely  # the RFC asks for a shape across the antimeridian to be cut there

    world = shapely.box(-180, -90, 180, 90)
    parts = [shapely.Polygon(ring + np.array([turn, 0])) & world for turn in (-360, 0, 360)]
    outlines = [
        part.exterior if part.exterior.is_ccw else part.exterior.reverse()
        for part in parts
        if part.area
    ]
    return {"type": "MultiPolygon", "coordinates": [[list(line.coords)] for line in outlines]}


FORMAT = Format(
    "geojson",
    (".geojson",),
    recognise,
    open=open_files,
    holds_detections=holds_detections,
    write=write,
    results=ResultFormat(write_results, ".geojson", read=read_results, is_layer=True),
    image_folder="{split}",
)
