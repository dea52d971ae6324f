"""Lets a writer fill a file aside, and puts it in place only when it is whole."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.files import check_not_input, scratch_beside
from kerasrdd.formats.base import ResultFormat
from kerasrdd.image_boxes import ImageBoxes
from kerasrdd.stamps import check_replaceable, put_in_place

INDEXES = (".qix", ".sbn", ".sbx")  # a GIS adds these to a Shapefile, for its features as they were


def check_file_output(path: Path, format: ResultFormat, overwrite: bool) -> None:
    for file in (path, *map(path.with_suffix, format.companions)):
        check_replaceable(file, overwrite)
    # SQLite would apply the old GeoPackage's pending changes to the new one.
    log = Path(f"{path}-wal")
    if log.exists() and log.stat().st_size:
        raise InputError(f"{path}: is open in another program; close it, or choose another output")


def write_through_draft(
    results: Iterable[ImageBoxes], path: Path, format: ResultFormat, overwrite: bool, settings: str
) -> None:
    assert format.write_file is not None
    with scratch_beside(path) as folder:
        folder.mkdir()
        format.write_file(_checked(results, path, format, overwrite), folder / path.name)
        check_file_output(path, format, overwrite)  # a long stream leaves time for a change
        for index in INDEXES if format.companions else ():
            path.with_suffix(index).unlink(missing_ok=True)
        for file in sorted(folder.iterdir(), key=lambda file: file.name == path.name):
            put_in_place(file, path.with_name(file.name), settings)


def _checked(
    results: Iterable[ImageBoxes], path: Path, format: ResultFormat, overwrite: bool
) -> Iterator[ImageBoxes]:
    """Refuses an output at the first result, and not after the last."""
    last = None
    for index, found in enumerate(results):
        if found.path and found.path != last:
            check_not_input([path], [found.path])
        if index == 0:
            check_file_output(path, format, overwrite)
        last = found.path
        yield found
