"""Decodes each compressed strip of a wide raster once, however many windows cross it."""

import tempfile
import weakref
from collections import OrderedDict
from collections.abc import Callable

import numpy as np

SLAB_BYTES = 32 * 2**20
MOST_SPOOLED_BYTES = 4 * 2**30

Decode = Callable[[slice, slice], np.ndarray]  # from rows and columns to (bands, rows, columns)


class StripSpool:
    """Keeps the latest slabs of decoded rows in a temporary file, so that memory stays flat.

    Args:
        shape: The raster's bands, height and width.
    """

    def __init__(self, shape: tuple[int, int, int], dtype: np.dtype) -> None:
        self.dtype = dtype
        self.file = tempfile.TemporaryFile(prefix="kerasrdd-strips-")  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.bands, self.height, self.width = shape
        row_bytes = self.bands * self.width * dtype.itemsize
        self.slab_rows = max(SLAB_BYTES // row_bytes, 1)
        self.slab_bytes = self.slab_rows * row_bytes
        self.offsets: OrderedDict[int, int] = OrderedDict()  # by slab, the longest unused first

    def read(self, rows: slice, cols: slice, decode: Decode) -> np.ndarray:
        """Returns a window as (bands, rows, columns)."""
        parts = []
        for number in range(rows.start // self.slab_rows, (rows.stop - 1) // self.slab_rows + 1):
            top = number * self.slab_rows
            slab = self._slab(number, decode)
            parts.append(np.array(slab[:, max(rows.start - top, 0) : rows.stop - top, cols]))
        return np.concatenate(parts, axis=1)

    def _slab(self, number: int, decode: Decode) -> np.ndarray:
        top = number * self.slab_rows
        bottom = min(top + self.slab_rows, self.height)
        if number not in self.offsets:
            decoded = decode(slice(top, bottom), slice(0, self.width))
            offset = len(self.offsets) * self.slab_bytes
            if offset >= MOST_SPOOLED_BYTES:
                _, offset = self.offsets.popitem(last=False)
            self.file.seek(offset)
            self.file.write(decoded.data)
            self.file.flush()
            self.offsets[number] = offset
        self.offsets.move_to_end(number)
        shape = (self.bands, bottom - top, self.width)
        return np.memmap(self.file, self.dtype, "r", self.offsets[number], shape)
