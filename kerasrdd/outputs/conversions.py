"""A result as other libraries hold one. Each library comes with an extra."""

import importlib
from typing import Any

import numpy as np

from kerasrdd.formats.common.columns import layer_columns, on_map, own_crs, table_columns
from kerasrdd.image_boxes import TRACK, ImageBoxes


def to_pandas(found: ImageBoxes) -> Any:
    return _library("pandas").DataFrame(table_columns(found))


def to_geopandas(found: ImageBoxes) -> Any:
    import shapely

    geopandas = _library("geopandas")
    rings, crs = found.footprints, None
    if found.georeference is not None:
        rings = on_map(found, rings, own_crs(found))
        crs = own_crs(found).to_wkt()
    return geopandas.GeoDataFrame(layer_columns(found), geometry=shapely.polygons(rings), crs=crs)


def to_supervision(found: ImageBoxes) -> Any:
    supervision = _library("supervision")
    data = {name: np.asarray(column) for name, column in found.extra.items()}
    tracks = data.pop(TRACK, None)
    data[supervision.config.CLASS_NAME_DATA_FIELD] = np.array(found.names, str)
    data[supervision.config.ORIENTED_BOX_COORDINATES] = found.corners
    return supervision.Detections(
        xyxy=found.xyxy,
        confidence=found.scores,
        class_id=found.labels,
        tracker_id=tracks,
        data=data,
    )


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ModuleNotFoundError(
            f"to_{name}() needs {name}: pip install {name}, or install kerasrdd[{name}]", name=name
        ) from None
