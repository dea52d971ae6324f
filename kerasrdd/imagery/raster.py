"""GeoTIFF and other GDAL rasters, read in windows."""

import math
import re
import threading
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Compression, MaskFlags, Resampling

from kerasrdd.errors import InputError
from kerasrdd.imagery.damage import check_deflated_blocks, check_tiff_length
from kerasrdd.imagery.images import MAX_PIXELS, pad_to, scale_image, scaled_shape
from kerasrdd.imagery.picture_files import file_version
from kerasrdd.imagery.pixels import Block, alpha_refusal, band_numbers, is_transparency
from kerasrdd.imagery.placing import raster_georeference
from kerasrdd.imagery.stored import StoredScene
from kerasrdd.imagery.strips import StripSpool
from kerasrdd.imagery.units import Decibels
from kerasrdd.imagery.windows import Window, window_around
from kerasrdd.record import RGB, Bands, Stretch

MAX_RASTER_PIXELS = 2**38  # a square of 524,288 px
LARGEST_READ = 4096**2  # pixels; GDAL shrinks a larger window as it reads it
CACHE_BYTES = 16 * 2**20
WIDEST_UNSPOOLED = 4096  # pixels; narrower strips are decoded again by each window
CHECKED_PIXELS = 2048**2  # at a time
ALPHA_PATCH, ALPHA_PATCHES = 64, 4  # the side of those that judge alpha, and how many each way
COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
LOSSY = re.compile("jpeg|webp|jxl|lerc|jp2", re.I)
DECIBELS = re.compile(r"(?<![a-z])(db|decibels?)(?![a-z])", re.I)


class Raster(StoredScene):
    windowed = True

    def __init__(self, path: Path, driver: str | None, bands: Bands, stretch: Stretch) -> None:
        super().__init__(path, bands, stretch)
        self.lock = threading.Lock()
        self.plain_strips = self.wide_strips = self.was_read = False
        self.spools: dict[str, StripSpool] = {}
        self.cache_bytes = CACHE_BYTES
        with self._gdal(), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            # An absolute path can't be taken for an address or for one of GDAL's prefixes.
            self.file = file = rasterio.DatasetReader(path.absolute(), driver=driver)
            self.georeference = raster_georeference(file, path)
        if file.height * file.width > MAX_RASTER_PIXELS:
            raise InputError(f"{path}: over the limit of {MAX_RASTER_PIXELS:,} pixels")
        self.numbers = band_numbers(bands or self._colour_bands(), file.count, path)
        self._read_band_metadata(self.numbers[0])
        if file.driver == "GTiff":
            check_tiff_length(file, path)
            self._plan_for_strips()
        if self.channels != RGB:
            self._take_bands_as_data()

    def data_bands(self) -> list[int]:
        colours = self._colour_bands()
        others = [number for number in self.file.indexes if number not in colours]
        return colours + [number for number in others if not self._is_transparency(number)]

    def _colour_bands(self) -> list[int]:
        kinds = self.file.colorinterp
        marked = set(COLOURS) <= set(kinds)
        return [kinds.index(colour) + 1 for colour in COLOURS] if marked else []

    def _take_bands_as_data(self) -> None:
        """A band that is marked as alpha but holds data hides nothing of the others."""
        file = self.file
        if len({file.dtypes[number - 1] for number in self.numbers}) > 1:
            raise InputError(f"{self.path}: its bands {self.numbers} must be of one data type")
        for number in self.numbers:
            if self._is_transparency(number):
                raise alpha_refusal(self.path, number)
        takes_alpha = any(file.colorinterp[n - 1] == ColorInterp.alpha for n in self.numbers)
        if takes_alpha and any(MaskFlags.alpha in flags for flags in file.mask_flag_enums):
            self.masked = False

    def _is_transparency(self, number: int) -> bool:
        if self.file.colorinterp[number - 1] != ColorInterp.alpha:
            return False
        middles = (np.arange(ALPHA_PATCHES) + 0.5) / ALPHA_PATCHES
        values = []
        for middle in product(middles * self.file.width, middles * self.file.height):
            rows, cols = window_around(np.array(middle), ALPHA_PATCH, self.shape)
            window = rasterio.windows.Window.from_slices(rows.pixels, cols.pixels)
            with self._gdal():
                values.append(self.file.read(number, window=window))
        return is_transparency(np.array(values))

    def _units(self) -> list[Decibels]:
        file = self.file
        words = zip(file.units, file.descriptions, strict=True)
        declared = [bool(DECIBELS.search(f"{unit} {description}")) for unit, description in words]
        units = list(map(Decibels, file.scales, file.offsets, declared, strict=True))
        return [units[number - 1] for number in self.numbers]

    def _read_band_metadata(self, number: int) -> None:
        file, index = self.file, number - 1
        structure = file.tags(ns="IMAGE_STRUCTURE") | file.tags(number, ns="IMAGE_STRUCTURE")
        if LOSSY.search(file.driver + structure.get("COMPRESSION", "")):
            with self._gdal():
                reversibility = file.get_tag_item("COMPRESSION_REVERSIBILITY", "IMAGE_STRUCTURE")
            self.lossy = not (reversibility or "").startswith("LOSSLESS")
        self.dtype = np.dtype(file.dtypes[index].replace("complex_int16", "complex64"))
        self.units = self._units()
        flags = set(file.mask_flag_enums[index])
        self.masked = not flags & {MaskFlags.all_valid, MaskFlags.nodata}

        bits = int(structure.get("NBITS", 8 * self.dtype.itemsize))
        self.white = 2**bits - 1 if self.dtype.kind == "u" else 1
        self.inverted = structure.get("MINISWHITE") == "YES"
        self.palette = None
        nodata = file.nodatavals[index]
        if file.colorinterp[index] == ColorInterp.palette and self.channels == RGB:
            colours = file.colormap(number)  # GDAL makes a no-data entry transparent
            self.palette = np.array([colours[i] for i in range(len(colours))], np.uint8)
        elif nodata is not None and math.isfinite(nodata):
            with np.errstate(over="ignore", invalid="ignore"):
                stored = np.array(nodata).astype(self.dtype)
            if self.dtype.kind in "fc" or stored == nodata:
                self.nodata = float(self._brightness(stored))

    def _plan_for_strips(self) -> None:
        file = self.file
        rows, cols = file.block_shapes[0]
        if cols < file.width:
            return
        self.plain_strips = file.compression is None
        self.wide_strips = file.compression is not None and file.width > WIDEST_UNSPOOLED
        self.cache_bytes = max(CACHE_BYTES, 2 * rows * cols * file.count * self.dtype.itemsize)

    @property
    def shape(self) -> tuple[int, int]:
        return self.file.height, self.file.width

    @property
    def eight_bit(self) -> bool:
        return self.dtype == np.uint8 or self.palette is not None

    def check(self) -> None:
        if self.plain_strips:  # any bytes are pixels, and opening found that all are there
            return
        if self.file.driver == "GTiff" and self.file.compression == Compression.deflate:
            with self._gdal():
                check_deflated_blocks(self.file, Path(self.file.name), self.numbers)
        height, width = self.shape
        block_rows, block_cols = self.file.block_shapes[0]
        cols = min(block_cols * math.ceil(math.sqrt(CHECKED_PIXELS) / block_cols), width)
        rows = block_rows * math.ceil(CHECKED_PIXELS / cols / block_rows)
        for top, left in product(range(0, height, rows), range(0, width, cols)):
            place = slice(top, min(top + rows, height)), slice(left, min(left + cols, width))
            with self._gdal():
                for method in ("read", "read_masks") if self.masked else ("read",):
                    self._decode(method, *place)

    def _version(self) -> Hashable | None:
        if self.path is None or self.file.driver == "VRT":
            return None
        stated = self.nodata, tuple(self.units), self.masked  # perhaps in sidecars
        return file_version(self.path), tuple(self.numbers), stated

    def _read(self, window: Window, scale: float) -> np.ndarray:
        rows, cols = window.rows.pixels, window.cols.pixels
        wanted = scaled_shape(window.shape, scale)
        if math.prod(wanted) > MAX_PIXELS:
            raise InputError(f"{self.path}: too large to hold whole, at over {MAX_PIXELS:,} pixels")
        step = 1
        if math.prod(window.shape) > LARGEST_READ:
            # Whole steps keep the scale exact. A last part-step, under a pixel, is left out.
            step = max(min(math.floor(1 / scale), *window.shape), 1)
            rows, cols = (slice(s.start, s.stop - (s.stop - s.start) % step) for s in (rows, cols))
        image = scale_image(self._pixels(rows, cols, step), scale * step)
        return pad_to(image[: wanted[0], : wanted[1]], wanted)

    def _block(self, rows: slice, cols: slice, step: int = 1) -> Block:
        with self._gdal():
            bands = self._fetch("read", rows, cols, step)
            masks = self._fetch("read_masks", rows, cols, step) if self.masked else None
            self.was_read = True
        missing = None if masks is None else np.moveaxis(masks == 0, 0, -1)
        if self.palette is not None:
            colours = self.palette[bands[0]]
            return Block(colours[..., :3], missing).without(colours[..., 3:] == 0)
        bands = self._brightness(bands)
        if bands.dtype == np.uint8 and len(bands) == 3:
            return Block(cv2.merge(list(bands)), missing)  # many times quicker than NumPy
        return Block(np.moveaxis(bands, 0, -1), missing)

    def _brightness(self, stored: np.ndarray) -> np.ndarray:
        """Returns values that grow with brightness, and that fill a byte if they fit one."""
        values = np.abs(stored) if np.iscomplexobj(stored) else stored
        if self.inverted:
            values = self.white - values
        if self.dtype == np.uint8 and self.white < 255:
            return np.round(values * (255 / self.white)).astype(np.uint8)
        return values

    def _fetch(self, method: str, rows: slice, cols: slice, step: int) -> np.ndarray:
        # A scene that is opened for one window, as in training, has nothing to gain from a spool.
        if not (self.wide_strips and self.was_read and step == 1):
            return self._decode(method, rows, cols, step)
        if method not in self.spools:
            dtype = self.dtype if method == "read" else np.dtype(np.uint8)
            self.spools[method] = StripSpool((len(self.numbers), *self.shape), dtype)
        return self.spools[method].read(rows, cols, partial(self._decode, method))

    def _decode(self, method: str, rows: slice, cols: slice, step: int = 1) -> np.ndarray:
        """Returns (bands, H, W) from rasterio's `read` or `read_masks`."""
        height, width = rows.stop - rows.start, cols.stop - cols.start
        return getattr(self.file, method)(
            self.numbers,
            window=((rows.start, rows.stop), (cols.start, cols.stop)),
            out_shape=(len(self.numbers), height // step, width // step),
            resampling=Resampling.average if self.palette is None else Resampling.nearest,
        )

    @contextmanager
    def _gdal(self) -> Iterator[None]:
        settings = rasterio.Env(
            GDAL_CACHEMAX=self.cache_bytes,
            GTIFF_DIRECT_IO=self.plain_strips,  # reads a window's part of each strip, unchecked
            GDAL_VRT_ENABLE_PYTHON="NO",
            GDAL_ERROR_ON_LIBJPEG_WARNING=True,
            PROJ_NETWORK="OFF",
        )
        try:
            with self.lock, settings:
                yield
        except rasterio.errors.RasterioError as error:
            cause = error.__cause__ or error
            raise InputError(
                f"{self.path}: not an image that can be read, or cut short: {cause}"
            ) from error
