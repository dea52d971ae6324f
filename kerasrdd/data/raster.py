"""GeoTIFF and other GDAL rasters, read in windows."""

import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags, Resampling

from kerasrdd.boxes.georeference import Georeference
from kerasrdd.data.images import MAX_PIXELS, pad_to, scale_image, scaled_shape
from kerasrdd.data.pixels import MEASURED_VALUES, band_numbers, some_values, to_rgb
from kerasrdd.data.scene import Scene
from kerasrdd.data.windows import Window
from kerasrdd.errors import InputError
from kerasrdd.files import check_file
from kerasrdd.record import Bands, Stretch

MAX_RASTER_PIXELS = 2**38  # a square of 524,288 px
LARGEST_READ = 4096**2  # pixels; GDAL shrinks a larger window as it reads it
LEAST_CACHE, MOST_CACHE = 16 * 2**20, 512 * 2**20
PATCH, LEAST_PATCHES = 256, 64
COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


class Raster(Scene):
    windowed = True

    def __init__(self, path: Path, driver: str | None, bands: Bands, stretch: Stretch) -> None:
        super().__init__(path, bands, stretch)
        self.lock = threading.Lock()
        self.plain_strips = False
        with self._gdal(LEAST_CACHE), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            # An absolute path can't be taken for an address or for one of GDAL's prefixes.
            self.file = file = rasterio.DatasetReader(path.absolute(), driver=driver)
            points, points_crs = file.gcps
        if file.height * file.width > MAX_RASTER_PIXELS:
            raise InputError(f"{path}: over the limit of {MAX_RASTER_PIXELS:,} pixels")
        if file.driver == "GTiff":
            _check_whole(file, path)
            self.plain_strips = file.compression is None and file.block_shapes[0][1] == file.width
        if file.crs and not file.transform.is_identity:
            self.georeference = _on_earth(file.crs, file.transform)
        elif points:
            self.georeference = _on_earth(points_crs, points)
        kinds = file.colorinterp
        if not bands and set(COLOURS) <= set(kinds):
            bands = tuple(kinds.index(colour) + 1 for colour in COLOURS)
        self.numbers = band_numbers(bands, file.count, path)
        self.palette = None
        if kinds[self.numbers[0] - 1] == ColorInterp.palette:
            colours = file.colormap(self.numbers[0])
            self.palette = np.array([colours[i][:3] for i in range(len(colours))], np.uint8)

    @property
    def shape(self) -> tuple[int, int]:
        return self.file.height, self.file.width

    @property
    def eight_bit(self) -> bool:
        return self.file.dtypes[self.numbers[0] - 1] == "uint8"

    def deep_values(self) -> np.ndarray:
        if self.eight_bit or self.palette is not None:
            return np.zeros(0)
        rows, cols = (math.ceil(side / PATCH) for side in self.shape)
        parts, total = [], 0
        for patch in np.random.default_rng(0).permutation(rows * cols).tolist():
            top, left = patch // cols * PATCH, patch % cols * PATCH
            bottom, right = min(top + PATCH, self.shape[0]), min(left + PATCH, self.shape[1])
            values = some_values(self._pixels(slice(top, bottom), slice(left, right), 1))
            if len(values):
                parts.append(values)
                total += len(values)
            if len(parts) >= LEAST_PATCHES and total >= MEASURED_VALUES:
                break
        return np.concatenate(parts) if parts else np.zeros(0)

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
        image = scale_image(to_rgb(self._pixels(rows, cols, step), self.stretch), scale * step)
        return pad_to(image[: wanted[0], : wanted[1]], wanted)

    def _pixels(self, rows: slice, cols: slice, step: int) -> np.ndarray:
        """Returns (H, W, 1 or 3) at the file's own depth, with zero for no-data."""
        file, height, width = self.file, rows.stop - rows.start, cols.stop - cols.start
        options: dict[str, Any] = {
            "window": ((rows.start, rows.stop), (cols.start, cols.stop)),
            "out_shape": (len(self.numbers), height // step, width // step),
            "resampling": Resampling.average if self.palette is None else Resampling.nearest,
        }
        with self._gdal(self._cache_bytes(height)):
            bands = file.read(self.numbers, **options)
            flags = file.mask_flag_enums[self.numbers[0] - 1]
            missing = None
            if MaskFlags.nodata in flags:
                missing = bands == np.array(file.nodata).astype(bands.dtype)
                # In 8-bit colour, one channel may hold the no-data value by chance.
                missing = missing.all(axis=0) if self.eight_bit else missing
            elif MaskFlags.all_valid not in flags:
                missing = file.read_masks(self.numbers, **options) == 0
        if self.palette is not None:
            bands = np.moveaxis(self.palette[bands[0]], -1, 0)
        bands = np.abs(bands) if np.iscomplexobj(bands) else bands
        if missing is not None:
            np.copyto(bands, 0, where=missing)
        if bands.dtype == np.uint8 and len(bands) == 3:
            return cv2.merge(list(bands))  # many times quicker than NumPy at interleaving
        return np.moveaxis(bands, 0, -1)

    def _cache_bytes(self, rows: int) -> int:
        """Compressed strips span the scene, so a row of windows should decode them only once."""
        file = self.file
        if file.compression is None or file.block_shapes[0][1] < file.width:
            return LEAST_CACHE
        strips = 1.25 * rows * file.width * file.count * (1 if self.eight_bit else 4)
        return int(min(max(strips, LEAST_CACHE), MOST_CACHE))

    @contextmanager
    def _gdal(self, cache_bytes: int) -> Iterator[None]:
        settings = rasterio.Env(
            GDAL_CACHEMAX=cache_bytes,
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


def _check_whole(file: Any, path: Path) -> None:
    """Finds a download that was cut short now, not at the end of a long search."""
    row, col = (
        (side - 1) // block for side, block in zip(file.shape, file.block_shapes[0], strict=True)
    )
    items = (f"BLOCK_{item}_{col}_{row}" for item in ("OFFSET", "SIZE"))
    if sum(int(file.get_tag_item(item, "TIFF", file.count) or 0) for item in items) > check_file(
        path
    ):
        raise InputError(f"{path}: the file is cut short")


def _on_earth(crs: Any, transform: Any) -> Georeference | None:
    """A local, engineering system has no longitude or latitude."""
    return Georeference(crs, transform) if crs and (crs.is_projected or crs.is_geographic) else None
