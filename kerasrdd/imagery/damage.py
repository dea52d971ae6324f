"""Finds damage that a decoder would paint over, without holding the whole image."""

import io
import math
import re
import zlib
from itertools import product
from pathlib import Path
from typing import Any

import simplejpeg  # type: ignore[import-untyped]

from kerasrdd.errors import InputError
from kerasrdd.files import check_file, read_bytes
from kerasrdd.imagery.images import MAX_FILE_BYTES, MAX_PIXELS

JPEG_START, JPEG_END, PNG_START = b"\xff\xd8\xff", b"\xff\xd9", b"\x89PNG"
# libjpeg's words. Its other warnings are of odd headers, which sound files have too.
LOST_DATA = re.compile(r"premature end|bad (huffman|arithmetic) code|instead of RST", re.I)
LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
MOST_SPARE_BYTES = 7  # some cameras leave a few after the last block
INFLATED_AT_ONCE = 2**14  # bytes, which give 16 MB at most


def check_picture(path: Path) -> bool:
    """Raises if a JPEG or PNG is cut short or damaged. Returns whether it could tell."""
    content = read_bytes(path, MAX_FILE_BYTES)
    if content.startswith(JPEG_START):
        return check_jpeg(content, path)
    if content.startswith(PNG_START):
        return _checksums_hold(content)
    return False


def check_jpeg(content: bytes, path: Path) -> bool:
    """Raises if a JPEG's data ends before its picture does, or after. Returns if all is well.

    The format has no checksum. Damage shows where it changes the count of blocks, which is also
    what shifts the rest of the picture.
    """
    complaint = _libjpeg_complaint(content)
    if LEFT_OVER.search(complaint):
        complaint = _libjpeg_complaint(_without_padding(content))
    spare = LEFT_OVER.search(complaint)
    if LOST_DATA.search(complaint) or (spare and int(spare[1]) > MOST_SPARE_BYTES):
        raise InputError(f"{path}: damaged or cut short: {complaint}")
    return not complaint


def check_tiff_length(file: Any, path: Path) -> None:
    """Finds a download that was cut short now, not at the end of a long search."""
    rows, cols = _block_counts(file)
    offset, size = _block_extent(file, file.count, rows - 1, cols - 1)
    if offset + size > check_file(path):
        raise InputError(f"{path}: the file is cut short")


def check_deflated_blocks(file: Any, path: Path, bands: list[int]) -> None:
    """Raises if a block of a TIFF fails its checksum, which GDAL stops short of reading."""
    blocks = product(bands, *map(range, _block_counts(file)))
    extents = {_block_extent(file, *block) for block in blocks}
    with open(path, "rb") as stream:
        for offset, size in sorted(extents):
            stream.seek(offset)
            inflater = zlib.decompressobj()
            try:
                for done in range(0, size, INFLATED_AT_ONCE):
                    inflater.decompress(stream.read(min(size - done, INFLATED_AT_ONCE)))
            except zlib.error as error:
                raise InputError(f"{path}: damaged after byte {offset:,}: {error}") from error
            if size and not inflater.eof:
                raise InputError(f"{path}: damaged or cut short after byte {offset:,}")


def _block_counts(file: Any) -> tuple[int, int]:
    rows, cols = file.block_shapes[0]
    return math.ceil(file.height / rows), math.ceil(file.width / cols)


def _block_extent(file: Any, band: int, row: int, col: int) -> tuple[int, int]:
    """Returns where a TIFF's block starts, and its length: zeros if it isn't stored."""
    offset = file.get_tag_item(f"BLOCK_OFFSET_{col}_{row}", "TIFF", band)
    size = file.get_tag_item(f"BLOCK_SIZE_{col}_{row}", "TIFF", band)
    return int(offset or 0), int(size or 0)


def _libjpeg_complaint(content: bytes) -> str:
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(content)
        if height * width > MAX_PIXELS:
            return "too large"
        simplejpeg.decode_jpeg(content, "GRAY", min_height=1, min_width=1)  # at an eighth
    except ValueError as error:
        return str(error)
    except KeyError:  # simplejpeg has no name for 4:4:1, which turning a 4:1:1 file gives
        return "unchecked"
    return ""


def _without_padding(content: bytes) -> bytes:
    data, _, _ = content.rpartition(JPEG_END)
    return data.rstrip(b"\0") + b"\0\0" + JPEG_END  # the data itself may end in a zero


def _checksums_hold(content: bytes) -> bool:
    from PIL.PngImagePlugin import PngImageFile

    try:
        image = PngImageFile(io.BytesIO(content))
        image.verify()
    except SyntaxError, OSError, ValueError, IndexError:
        return False
    return image.width * image.height <= MAX_PIXELS
