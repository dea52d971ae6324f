"""Images that are held whole: arrays, and files such as JPEG and PNG."""

from collections.abc import Hashable
from functools import cached_property
from pathlib import Path

import numpy as np

from kerasrdd.imagery.arrays import array_block, shown_depth
from kerasrdd.imagery.damage import check_picture
from kerasrdd.imagery.images import scale_image
from kerasrdd.imagery.picture_files import decode_image, file_version, header_of, header_shape
from kerasrdd.imagery.pixels import Block, band_numbers
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.stored import StoredScene
from kerasrdd.imagery.windows import Window
from kerasrdd.record import Bands, Stretch

LOSSY_SUFFIXES = (".jpg", ".jpeg", ".webp")


class Picture(StoredScene):
    """An array, or a file that is decoded whole."""

    def __init__(self, source: Path | np.ndarray, bands: Bands, stretch: Stretch) -> None:
        super().__init__(source if isinstance(source, Path) else None, bands, stretch)
        self.source = source
        self.lossy = self.path is not None and self.path.suffix.lower() in LOSSY_SUFFIXES

    @cached_property
    def whole(self) -> Block:
        if not isinstance(self.source, Path):
            block = self._chosen_bands(array_block(self.source, self.bands))
            return block if self.given_stretch else shown_depth(block)
        block = decode_image(self.source, self._is_turned)
        if self.nodata is None:
            self.nodata = header_of(self.source).transparent_grey
        return self._chosen_bands(block)

    @cached_property
    def shape(self) -> tuple[int, int]:
        if self.path is not None and "whole" not in vars(self):
            return header_shape(self.path, self._is_turned)
        return self.whole.values.shape[0], self.whole.values.shape[1]

    @property
    def eight_bit(self) -> bool:
        return self.whole.values.dtype == np.uint8

    def load(self) -> Scene:
        self.shape = self.whole.values.shape[:2]
        return super().load()

    def check(self) -> None:
        if self.path is None:
            array_block(np.asanyarray(self.source), self.bands)
        elif not check_picture(self.path):
            decode_image(self.path)

    @property
    def _is_turned(self) -> bool:
        """A georeference places the pixels as they are stored, whatever EXIF says."""
        return self.georeference is None

    def _version(self) -> Hashable | None:
        if self.path is None:
            return None
        return file_version(self.path), tuple(self.bands or ()), self.nodata, self._is_turned

    def _block(self, rows: slice, cols: slice, step: int = 1) -> Block:
        return self.whole.cut(rows, cols)

    def _read(self, window: Window, scale: float) -> np.ndarray:
        self.load()
        return scale_image(self._rgb(window.rows.pixels, window.cols.pixels), scale)

    def _chosen_bands(self, block: Block) -> Block:
        values, missing = block
        count = values.shape[2]
        indices = [n - 1 for n in band_numbers(self.bands, count, self.path or "the array")]
        if indices == list(range(count)):
            return block
        if missing is not None and missing.shape[2] > 1:
            missing = missing[..., indices]
        return Block(values[..., indices], missing)
