"""Images that are held whole: arrays, and files such as JPEG and PNG."""

from collections.abc import Hashable
from functools import cached_property
from pathlib import Path

import numpy as np

from kerasrdd.imagery.arrays import array_block, bands_last, shown_depth
from kerasrdd.imagery.damage import check_picture
from kerasrdd.imagery.images import scale_image
from kerasrdd.imagery.picture_files import decode_image, file_version, header_of, header_shape
from kerasrdd.imagery.pixels import Block, alpha_refusal, band_numbers, is_transparency
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.stored import StoredScene
from kerasrdd.imagery.windows import Window
from kerasrdd.record import RGB, Bands, Stretch

LOSSY_SUFFIXES = (".jpg", ".jpeg", ".webp")
ALPHA = 4  # its band's number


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
        takes_alpha = self.channels != RGB and ALPHA in (self.bands or ())
        block = decode_image(self.source, self._is_turned, takes_alpha)
        if _ends_in_transparency(block.values):
            raise alpha_refusal(self.path, ALPHA)
        if self.nodata is None:
            self.nodata = header_of(self.source).transparent_grey
        return self._chosen_bands(block)

    @cached_property
    def shape(self) -> tuple[int, int]:
        if not isinstance(self.source, Path):
            return bands_last(self.source).shape[:2]
        if "whole" not in vars(self):
            return header_shape(self.source, self._is_turned)
        return self.whole.values.shape[0], self.whole.values.shape[1]

    @property
    def eight_bit(self) -> bool:
        return self.whole.values.dtype == np.uint8

    def load(self) -> Scene:
        self.shape = self.whole.values.shape[:2]
        return super().load()

    def check(self) -> None:
        if not isinstance(self.source, Path):
            bands_last(self.source)
        elif not check_picture(self.source):
            decode_image(self.source)

    def data_bands(self) -> list[int]:
        if not isinstance(self.source, Path):
            values = bands_last(self.source)
        else:
            values = decode_image(self.source, alpha_as_band=True).values
        count = values.shape[2] - _ends_in_transparency(values)
        return list(range(1, count + 1))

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
        return scale_image(self._pixels(window.rows.pixels, window.cols.pixels), scale)

    def _chosen_bands(self, block: Block) -> Block:
        count = block.values.shape[2]
        indices = [n - 1 for n in band_numbers(self.bands, count, self.path or "the array")]
        return block if indices == list(range(count)) else block.of_bands(indices)


def _ends_in_transparency(values: np.ndarray) -> bool:
    return values.shape[2] == ALPHA and is_transparency(values[..., -1])
