"""Opens a file or an array as a `Scene`."""

import os
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.files import check_file
from kerasrdd.imagery.arrays import as_array
from kerasrdd.imagery.images import IMAGE_SUFFIXES, RASTER_DRIVERS
from kerasrdd.imagery.picture import Picture
from kerasrdd.imagery.picture_files import header_shape, tiff_orientation
from kerasrdd.imagery.placing import map_georeference, world_file
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.sidecars import may_have_sidecars
from kerasrdd.record import Bands, Stretch
from kerasrdd.xml_files import read_xml

SIDECAR_DRIVERS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".bmp": "BMP", ".webp": "WEBP"}


def open_scene(source: Any, bands: Bands = None, stretch: Stretch = None) -> Scene:
    """Opens a path, an array or one of Pillow's images, with a model's bands and stretch."""
    if not isinstance(source, str | os.PathLike):
        return Picture(as_array(source), bands, stretch)
    path = (source if isinstance(source, Path) else Path(source)).expanduser()
    suffix = path.suffix.lower()
    if suffix not in RASTER_DRIVERS and suffix != ".vrt":
        return _picture(path, bands, stretch)
    if not check_file(path):
        raise InputError(f"{path}: the file is empty")
    if suffix == ".vrt":
        _check_mosaic(path)
    raster = _raster(path, RASTER_DRIVERS.get(suffix, "VRT"), bands, stretch)
    return Picture(path, bands, stretch) if _is_turned_photograph(raster) else raster


def _picture(path: Path, bands: Bands, stretch: Stretch) -> Picture:
    picture = Picture(path, bands, stretch)
    if not may_have_sidecars(path):
        return picture
    driver = SIDECAR_DRIVERS.get(path.suffix.lower())
    if driver and os.path.exists(f"{path}.aux.xml"):
        described = _raster(path, driver)
        picture.georeference, picture.nodata = described.georeference, described.nodata
    elif world_file(path):
        picture.georeference = map_georeference(path, header_shape(path, turned=False))
    return picture


def _raster(path: Path, driver: str, bands: Bands = None, stretch: Stretch = None) -> Any:
    from kerasrdd.imagery.raster import Raster  # GDAL is slow to load

    return Raster(path, driver, bands, stretch)


def _is_turned_photograph(raster: Any) -> bool:
    """A TIFF from a camera or a scanner may carry an orientation, which GDAL leaves alone."""
    file = raster.file
    plain = file.driver == "GTiff" and file.count <= 4 and not raster.georeference
    return plain and tiff_orientation(raster.path) != 1


def _check_mosaic(path: Path) -> None:
    """A VRT can name any address, and opening an image must never reach for the network."""
    for element in read_xml(path, "VRTDataset").iter():
        values = {**element.attrib, element.tag: element.text or ""}
        for key, value in values.items():
            if key.lower().endswith(("sourcefilename", "sourcedataset")):
                relative = element.get("relativeToVRT") == "1"
                source = path.parent / value if relative else Path(value)
                if source.suffix.lower() not in IMAGE_SUFFIXES or not source.is_file():
                    raise InputError(f"{path}: its source {value[:80]!r} is not a local image file")
                _ = open_scene(source).shape  # nor a mosaic under an image's name
