"""Opens a file or an array as a `Scene`."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.data.images import IMAGE_SUFFIXES, RASTER_DRIVERS
from kerasrdd.data.scene import Picture, Scene
from kerasrdd.errors import InputError
from kerasrdd.files import check_file
from kerasrdd.record import Bands, Stretch
from kerasrdd.xml_files import read_xml

LARGEST_PLAIN_TIFF = 4096**2  # pixels
SIDECAR_DRIVERS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}


def open_scene(source: Any, bands: Bands = None, stretch: Stretch = None) -> Scene:
    if not isinstance(source, str | os.PathLike):
        return Picture(np.asarray(source), bands, stretch)
    path = (source if isinstance(source, Path) else Path(source)).expanduser()
    suffix = path.suffix.lower()
    if suffix not in RASTER_DRIVERS and suffix != ".vrt":
        picture = Picture(path, bands, stretch)
        if suffix in SIDECAR_DRIVERS and os.path.exists(f"{path}.aux.xml"):
            picture.georeference = _raster(path, SIDECAR_DRIVERS[suffix]).georeference
        return picture
    if not check_file(path):
        raise InputError(f"{path}: the file is empty")
    if suffix == ".vrt":
        _check_mosaic(path)
    raster = _raster(path, RASTER_DRIVERS.get(suffix, "VRT"), bands, stretch)
    return Picture(path, bands, stretch) if _is_photograph(raster) else raster


def _raster(path: Path, driver: str, bands: Bands = None, stretch: Stretch = None) -> Any:
    from kerasrdd.data.raster import Raster  # GDAL is slow to load

    return Raster(path, driver, bands, stretch)


def _is_photograph(raster: Any) -> bool:
    """A small, plain TIFF may be CMYK or carry an orientation, which GDAL leaves alone."""
    file = raster.file
    plain = file.driver == "GTiff" and raster.eight_bit and not raster.georeference
    kinds = {kind.name for kind in file.colorinterp}
    colour = not kinds & {"undefined", "alpha"} and (file.count == 1 or "gray" not in kinds)
    unmasked = file.mask_flag_enums[0][0].name == "all_valid"
    return plain and colour and unmasked and file.height * file.width <= LARGEST_PLAIN_TIFF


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
