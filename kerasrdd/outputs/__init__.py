"""Writes detections as a picture or as results, in a format that the path's ending chooses."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from kerasrdd.detections import Detections
from kerasrdd.drawing.boxes import PICTURE_SUFFIXES, encode_picture
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, check_not_input, ends_in_slash, expand_home, names_folder
from kerasrdd.outputs import geojson, labels, tables
from kerasrdd.outputs.folder import FolderFormat
from kerasrdd.stamps import check_replaceable, write_stamped

Results = Sequence[Detections]

FILE_FORMATS: dict[str, Callable[[Results], str]] = {
    "coco": labels.coco,
    "json": tables.json_list,
    "jsonl": tables.json_lines,
    "csv": tables.csv_rows,
    "geojson": geojson.feature_collection,
}
FOLDER_FORMATS = {
    "yolo": FolderFormat(labels.yolo, ("data.yaml", "labels/**/*.txt")),
    "dota": FolderFormat(labels.dota, (f"{labels.DOTA_PREFIX}*.txt",)),
}
PICTURE, PICTURES = "picture", "pictures"
ENDINGS = {
    ".coco.json": "coco",
    **{f".{name}": name for name in FILE_FORMATS if name != "coco"},
    **dict.fromkeys(PICTURE_SUFFIXES, PICTURE),
}


def format_of(output: PathLike, named: str | None, images: int) -> str:
    """Returns the format to write, or raises if `output` can't hold so many images' results."""
    if named not in (None, PICTURES, *FILE_FORMATS, *FOLDER_FORMATS):
        known = ", ".join([*FILE_FORMATS, *FOLDER_FORMATS])
        raise InputError(f"no format named {named!r}; use {known}")
    path = expand_home(output)
    by_ending = next((ENDINGS[end] for end in ENDINGS if path.name.lower().endswith(end)), None)
    kind = named or (PICTURES if names_folder(output) else by_ending)
    if kind is None:
        raise InputError(
            f"{path}: can't write this kind of file; use {', '.join(ENDINGS)}, "
            "or end a folder's name with /"
        )
    if kind == PICTURE and images != 1:
        raise InputError(f"{path}: one picture can't hold {images} images; name a folder")
    if kind == PICTURES or kind in FOLDER_FORMATS:
        if path.is_file():
            raise InputError(f"{path}: {kind} output needs a folder")
    elif path.is_dir() or ends_in_slash(output):
        raise InputError(f"{path}: {kind} output needs a file")
    return kind


def save_detections(
    results: Detections | Iterable[Detections],
    path: PathLike,
    format: str | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Writes one image's detections, or several images', as a file or as a folder of labels.

    Args:
        format: "json", "jsonl", "csv", "geojson" or "coco" for a file, "yolo" or "dota" for a
            folder. By default the path's ending tells, and may also be a picture's.
        overwrite: Whether to replace a file that kerasrdd didn't write, or that has been changed
            since. Its own earlier output is always replaced, and a source image never.

    Example:
        >>> kerasrdd.save_detections(model.detect(["a.tif", "b.tif"]), "ships.geojson")
    """
    results = [results] if isinstance(results, Detections) else list(results)
    kind = format_of(path, format, len(results))
    if kind == PICTURES:
        raise InputError(f"{path}: name a file, ending in one of {', '.join(ENDINGS)}")
    write_results(results, expand_home(path), kind, overwrite)


def check_output(path: Path, kind: str, overwrite: bool) -> None:
    """Raises if writing this format to `path` would lose a user's work."""
    if kind in FOLDER_FORMATS:
        FOLDER_FORMATS[kind].check(path, overwrite)
    else:
        check_replaceable(path, overwrite)


def write_results(
    results: Results, path: Path, kind: str, overwrite: bool, settings: str = ""
) -> None:
    """Writes a format that `format_of` chose, stamped with the `settings` of the search."""
    check_not_input([path], (found.path for found in results if found.path))
    if kind in FOLDER_FORMATS:
        FOLDER_FORMATS[kind].write(results, path, overwrite, settings)
        return
    check_replaceable(path, overwrite)
    if kind == PICTURE:
        write_stamped(path, encode_picture(path, results[0].draw()), settings)
    else:
        write_stamped(path, FILE_FORMATS[kind](results), settings)
