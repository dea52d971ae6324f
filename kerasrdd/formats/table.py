"""Every label format. Readers, writers and the command line all go by this table."""

from kerasrdd.errors import InputError
from kerasrdd.formats import (
    coco,
    cvat,
    dota,
    geojson,
    gis,
    label_studio,
    labelme,
    tables,
    ucas_aod,
    visdrone,
    voc,
    xview,
    yolo,
)
from kerasrdd.formats.base import Format, ResultFormat

# A file is in the first format that recognises it, so a special case comes before its kind.
_ROWS = (
    voc.FORMAT,
    cvat.FORMAT,
    labelme.FORMAT,
    label_studio.FORMAT,
    coco.FORMAT,
    ucas_aod.FORMAT,
    visdrone.FORMAT,
    dota.FORMAT,
    yolo.FORMAT,
    xview.FORMAT,
    geojson.FORMAT,
    gis.SHAPEFILE,
    gis.GEOPACKAGE,
)
FORMATS = {format.name: format for format in _ROWS}


def format_named(name: str) -> Format:
    """Returns the format of this name, or the one that has it as a dialect."""
    key = name.strip().lower().replace("_", "-")
    for format in FORMATS.values():
        if key in (format.name, *format.dialects):
            return format
    raise InputError(f"no format named {name!r}; use {', '.join(sorted(FORMATS))}")


def result_formats() -> dict[str, ResultFormat]:
    """Returns the formats that detections are written in."""
    formats = {"json": tables.JSON, "jsonl": tables.JSON_LINES, "csv": tables.CSV}
    for name, format in FORMATS.items():
        if format.results:
            formats[name] = format.results
        elif format.write:
            suffix = format.suffixes[0]
            formats[name] = ResultFormat(format.write, suffix, (f"**/*{suffix}",))
    return formats


def writable_names() -> list[str]:
    return sorted(name for name, format in FORMATS.items() if format.write)
