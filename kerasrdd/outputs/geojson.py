"""Detections as RFC 7946 GeoJSON: longitude and latitude, with sizes in metres."""

import json
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kerasrdd.boxes.overlap import signed_area
from kerasrdd.detections import Detections
from kerasrdd.imagery.georeference import metres_between
from kerasrdd.outputs.mosaic import without_repeats

DEGREE_DIGITS = 9  # a tenth of a millimetre


def feature_collection(results: Sequence[Detections]) -> str:
    if unplaced := [found.path or "an array" for found in results if found.georeference is None]:
        logging.getLogger("kerasrdd").warning(
            "%d image(s), such as %s, have no georeference: their features have no geometry.",
            len(unplaced),
            unplaced[0],
        )
    results = without_repeats(results)
    lines = ",\n".join(json.dumps(feature) for found in results for feature in _features(found))
    return f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n'


def _features(found: Detections) -> Iterator[dict[str, Any]]:
    record = found.to_dict()
    # Pixels must not pass for degrees, so a box that can't be placed has no geometry at all.
    places = _places(found) if found.georeference else [(None, {})] * len(found)
    for detection, (geometry, sizes) in zip(record["detections"], places, strict=True):
        properties = {"image": record["image"], **detection, **sizes}
        yield {"type": "Feature", "geometry": geometry, "properties": properties}


def _places(found: Detections) -> list[tuple[Any, dict[str, float]]]:
    assert found.georeference is not None
    rings = found.georeference.to_lonlat(found.footprints)
    sides = metres_between(rings[:, :2], rings[:, 1:3])
    lengths = np.linalg.norm(sides, axis=2)
    east, north = sides[np.arange(len(sides)), lengths.argmax(axis=1)].T
    bearings = np.degrees(np.arctan2(east, north)).round(2) % 180
    rows = np.column_stack([lengths.max(axis=1), lengths.min(axis=1), bearings]).round(3).tolist()
    # Each ring is unwrapped about its first corner, and made to run anticlockwise.
    first = (rings[:, :1, 0] + 180) % 360 - 180
    rings[..., 0] = first + (rings[..., 0] - first + 180) % 360 - 180
    clockwise = signed_area(*(rings - rings[:, :1]).T) < 0
    rings[clockwise] = rings[clockwise][:, [0, 3, 2, 1]]
    return [
        (_geometry(ring), dict(zip(("length_m", "width_m", "bearing"), row, strict=True)))
        for ring, row in zip(rings[:, [0, 1, 2, 3, 0]].round(DEGREE_DIGITS), rows, strict=True)
    ]


def _geometry(ring: np.ndarray) -> dict[str, Any]:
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
