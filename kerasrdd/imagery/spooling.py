"""Gives a file to an image that comes as bytes, a file object or an open rasterio dataset.

It is then read by the same rules as any file, in windows if it is large.
"""

import io
import shutil
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.imagery.images import IMAGE_SUFFIXES
from kerasrdd.imagery.video import VIDEO_SUFFIXES

SIGNATURES = {
    ".tif": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    ".jp2": (b"\0\0\0\x0cjP  ",),
    ".img": (b"EHFA_HEADER_TAG",),
    ".ntf": (b"NITF",),
    ".jpg": (b"\xff\xd8",),
    ".webp": (b"RIFF",),
}
OTHER_SUFFIX = ".png"  # a picture is decoded by its content
PLACING = ("shape", "count", "dtypes", "crs", "transform", "nodatavals")


class SpooledImage:
    """A temporary file, which lasts as long as this does. `title` stands for it in messages."""

    def __init__(self, title: str, suffix: str, content: bytes = b"") -> None:
        folder = tempfile.mkdtemp(prefix="kerasrdd-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.title, self.path = title, Path(folder, f"image{suffix}")
        self.path.write_bytes(content)

    def __fspath__(self) -> str:
        return str(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.title, self.path.suffix, self.path.read_bytes())

    def retitled(self, error: Exception) -> InputError:
        return InputError(str(error).replace(str(self.path), self.title))


def is_encoded(source: object) -> bool:
    """Whether it is an image's file in all but name. A rasterio dataset has `read` too."""
    return isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "read")


def as_file(source: Any) -> Path | SpooledImage:
    """Returns the file that an encoded image was opened from, or else a copy of it."""
    rasterio = sys.modules.get("rasterio")  # if it isn't loaded, this is none of its datasets
    if rasterio and isinstance(source, rasterio._base.DatasetBase):
        return _dataset_file(source)
    if not hasattr(source, "read"):
        return _spooled(io.BytesIO(source), "the bytes given")
    if isinstance(source, io.BufferedReader) and _is_image_file(getattr(source, "name", None)):
        return Path(source.name)
    return _spooled(source, "the file object given")


def _is_image_file(name: object) -> bool:
    suffixes = (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".vrt")
    return isinstance(name, str) and name.lower().endswith(suffixes) and Path(name).is_file()


def _spooled(file: Any, title: str) -> SpooledImage:
    if isinstance(file, io.TextIOBase):
        raise InputError(f'{title} is open as text; open it with "rb"')
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0)  # one that was just written, or read, is at its end
    start = file.read(16)
    kinds = (suffix for suffix, marks in SIGNATURES.items() if start.startswith(marks))
    spooled = SpooledImage(title, next(kinds, OTHER_SUFFIX), start)
    with spooled.path.open("ab") as copy:
        shutil.copyfileobj(file, copy)
    return spooled


def _dataset_file(dataset: Any) -> Path | SpooledImage:
    import rasterio.shutil

    if dataset.closed:
        raise InputError(f"{dataset.name}: the dataset is closed")
    if _is_as_its_file(dataset):
        return Path(dataset.name)
    spooled = SpooledImage(dataset.name, ".tif")
    rasterio.shutil.copy(dataset, spooled.path, driver="GTiff", tiled=True, bigtiff="if_safer")
    return spooled


def _is_as_its_file(dataset: Any) -> bool:
    """A dataset may be in memory, warped, being written, or one of its file's overviews."""
    import rasterio

    if type(dataset) is not rasterio.DatasetReader or not _is_image_file(dataset.name):
        return False
    with rasterio.DatasetReader(Path(dataset.name).absolute(), driver=dataset.driver) as file:
        return all(repr(getattr(file, name)) == repr(getattr(dataset, name)) for name in PLACING)
