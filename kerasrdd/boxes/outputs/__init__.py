"""Writes detections as a picture or as results, in a format that the path's ending chooses."""

from collections.abc import Callable, Sequence
from pathlib import Path

from kerasrdd.boxes.detections import Detections
from kerasrdd.boxes.drawing import PICTURE_SUFFIXES, write_picture
from kerasrdd.boxes.outputs import geojson, labels, tables
from kerasrdd.boxes.outputs.folder import write_folder
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, check_not_input, write_atomically

Results = Sequence[Detections]

FILE_FORMATS: dict[str, Callable[[Results], str]] = {
    "coco": labels.coco,
    "json": tables.json_list,
    "jsonl": tables.json_lines,
    "csv": tables.csv_rows,
    "geojson": geojson.feature_collection,
}
# Each returns its files' contents, by their paths within the folder.
FOLDER_FORMATS: dict[str, Callable[[Results], dict[str, str]]] = {
    "yolo": labels.yolo,
    "dota": labels.dota,
}
PICTURE, PICTURES = "picture", "pictures"
ENDINGS = {
    ".coco.json": "coco",
    **{f".{name}": name for name in FILE_FORMATS if name != "coco"},
    **dict.fromkeys(PICTURE_SUFFIXES, PICTURE),
}


def format_of(path: Path, named: str | None, images: int) -> str:
    """Returns the format to write, or raises if `path` can't hold so many images' results."""
    if named not in (None, PICTURES, *FILE_FORMATS, *FOLDER_FORMATS):
        known = ", ".join([*FILE_FORMATS, *FOLDER_FORMATS])
        raise InputError(f"no format named {named!r}; use {known}")
    by_ending = next((ENDINGS[end] for end in ENDINGS if path.name.lower().endswith(end)), None)
    kind = named or (PICTURES if path.is_dir() or not path.suffix else by_ending)
    if kind is None:
        raise InputError(f"{path}: can't write this kind of file; use {', '.join(ENDINGS)}")
    if kind == PICTURE and images != 1:
        raise InputError(f"{path}: one picture can't hold {images} images; name a folder")
    is_folder = kind == PICTURES or kind in FOLDER_FORMATS
    if path.exists() and path.is_dir() != is_folder:
        raise InputError(f"{path}: {kind} output needs a {'folder' if is_folder else 'file'}")
    return kind


def save_detections(results: Results, path: PathLike, format: str | None = None) -> None:
    """Writes several images' detections as one file, or as a folder of "yolo" or "dota" files."""
    path = Path(path).expanduser()
    kind = format_of(path, format, len(results))
    check_not_input([path], (found.path for found in results if found.path))
    if kind == PICTURES:
        raise InputError(f"{path}: name a file, ending in one of {', '.join(ENDINGS)}")
    if kind == PICTURE:
        write_picture(path, results[0].draw())
    elif kind in FILE_FORMATS:
        write_atomically(path, FILE_FORMATS[kind](results))
    else:
        write_folder(path, FOLDER_FORMATS[kind](results))
