"""Shapefiles and GeoPackages, through GDAL."""

from functools import partial
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.formats.base import Format, Reading, ResultFormat, Source
from kerasrdd.formats.common.layer_writing import write_layer
from kerasrdd.formats.common.layers import UNNAMED, Feature, Layer
from kerasrdd.formats.common.maps import MapSource
from kerasrdd.formats.common.tree import Tree

# GDAL goes by a file's content, and some of its formats can name an address.
SIGNATURES = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3\0"}


def _has_suffix(suffix: str, path: Path, start: bytes) -> bool:
    return path.suffix.lower() == suffix


def read_layers(path: Path, reading: Reading) -> list[Layer]:
    """Of a file's several layers, one without a class property gives its own name as the class."""
    tables = read_tables(path)
    if len(tables) == 1:
        return [Layer(str(path), *table, reading, UNNAMED) for table in tables.values()]
    return [Layer(f"{path}, layer {n}", *table, reading, n) for n, table in tables.items()]


def read_tables(path: Path) -> dict[str, tuple[str, list[Feature]]]:
    """Returns each layer's coordinate system and features, by its name."""
    import pyogrio  # type: ignore[import-untyped]

    with path.open("rb") as file:
        if not file.read(16).startswith(SIGNATURES.get(path.suffix.lower(), b"\xff")):
            raise InputError(f"{path}: not a Shapefile or a GeoPackage")
    try:
        names = [name for name, kind in pyogrio.list_layers(path.absolute()) if kind]
        return {name: _read_table(path, name) for name in names}
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, ValueError) as error:
        raise InputError(f"{path}: can't be read: {error}") from error


def _read_table(path: Path, layer: str) -> tuple[str, list[Feature]]:
    import pyogrio.raw  # type: ignore[import-untyped]
    import shapely

    if path.suffix.lower() == ".shp" and not any(map(Path.exists, _companions(path, ".dbf"))):
        raise InputError(f"{path}: its classes are in a .dbf file, which is not beside it")
    meta, _, shapes, columns = pyogrio.raw.read(path.absolute(), layer, force_2d=True)
    if not meta["crs"]:
        raise InputError(f"{path}: names no coordinate system; a Shapefile's is in its .prj file")
    geometries = shapely.from_wkb(shapes, on_invalid="fix")
    values = [_plain(column, kind) for column, kind in zip(columns, meta["dtypes"], strict=True)]
    return meta["crs"], [
        (
            None if geometry is None else shapely.geometry.mapping(geometry),
            {field: column[row] for field, column in zip(meta["fields"], values, strict=True)},
        )
        for row, geometry in enumerate(geometries)
    ]


def _companions(path: Path, suffix: str) -> list[Path]:
    return [path.with_suffix(suffix), path.with_suffix(suffix.upper())]


def _plain(column: Any, kind: str) -> list[Any]:
    """A column of whole numbers with gaps comes as reals, with NaN in the gaps."""
    values = [None if value != value else value for value in column.tolist()]
    if not kind.startswith("int"):
        return values
    return [None if value is None else int(value) for value in values]


def _format(name: str, suffix: str, write: Any, companions: tuple[str, ...] = ()) -> Format:
    def open_files(tree: Tree, files: list[Path]) -> list[Source]:
        return [MapSource(tree, files, name, read_layers)]

    results = ResultFormat(ending=suffix, write_file=write, companions=companions, is_layer=True)
    recognise = partial(_has_suffix, suffix)
    return Format(
        name, (suffix,), recognise, open=open_files, results=results, dialects=(suffix[1:],)
    )


_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
SHAPEFILE = _format(
    "shapefile", ".shp", partial(write_layer, driver="ESRI Shapefile"), _SHAPEFILE_PARTS
)
# Older releases of GDAL, and so of QGIS, warn of a later version than 1.3.
GEOPACKAGE = _format(
    "geopackage",
    ".gpkg",
    partial(write_layer, driver="GPKG", layer="detections", dataset_options={"VERSION": "1.3"}),
)
