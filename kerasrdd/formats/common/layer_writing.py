"""Writes detections as one layer of polygons, in their rasters' own coordinate system."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.formats.common.columns import Columns, layer_columns, on_map, own_crs
from kerasrdd.formats.common.mosaic import without_repeats
from kerasrdd.image_boxes import ImageBoxes

LONLAT = 4326


def write_layer(results: Iterable[ImageBoxes], path: Path, driver: str, **options: Any) -> None:
    import pyogrio.raw  # type: ignore[import-untyped]

    results = without_repeats(list(results))
    crs = _common_crs(results)
    warn_of_unplaced(results)
    outlines = np.concatenate([_outlines(found, crs) for found in results])
    columns = _joined([layer_columns(found) for found in results])
    pyogrio.raw.write(
        path.absolute(),
        outlines,
        list(columns.values()),
        list(columns),
        driver=driver,
        geometry_type="Polygon",
        crs=crs.to_wkt(),
        encoding="UTF-8",
        **options,
    )


def unplaced_error(image: object) -> InputError:
    return InputError(
        f"{image}: has no georeference, which a layer needs; .csv and .json hold boxes in pixels"
    )


def warn_of_unplaced(results: Sequence[ImageBoxes]) -> None:
    if unplaced := [found.path or "an array" for found in results if found.georeference is None]:
        logging.getLogger("kerasrdd").warning(
            "%d image(s), such as %s, have no georeference: their features have no geometry.",
            len(unplaced),
            unplaced[0],
        )


def _common_crs(results: Sequence[ImageBoxes]) -> Any:
    """One raster's map may not reach another's ground, but longitude and latitude do."""
    from rasterio import CRS

    systems = [own_crs(found) for found in results if found.georeference]
    if not systems:
        raise unplaced_error(next((found.path for found in results if found.path), "the image"))
    if all(crs == systems[0] for crs in systems):
        return systems[0]
    logging.getLogger("kerasrdd").warning(
        "The rasters have different coordinate systems, so the layer is in longitude and latitude."
    )
    return CRS.from_epsg(LONLAT)


def _outlines(found: ImageBoxes, crs: Any) -> np.ndarray:
    import shapely

    if found.georeference is None:
        return np.full(len(found), None, object)
    return shapely.to_wkb(shapely.polygons(on_map(found, found.footprints, crs)))


def _joined(parts: list[Columns]) -> Columns:
    """A column that some results lack is empty in their rows."""
    kinds = {name: column.dtype.kind for part in parts for name, column in part.items()}
    joined = {}
    for name, kind in kinds.items():
        gap = None if kind in "OU" else np.nan
        column = np.concatenate(
            [part.get(name, np.full(len(part["score"]), gap)) for part in parts]
        )
        joined[name] = _as_text(column) if gap is None else column
    return joined


def _as_text(column: np.ndarray) -> np.ndarray:
    """A file's name may hold bytes that are not UTF-8."""
    texts = [
        None if value is None else str(value).encode(errors="replace").decode() for value in column
    ]
    return np.array(texts, object)
