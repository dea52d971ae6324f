"""Writes detections as a picture or as results, in a format that the path's ending chooses."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.drawing.boxes import PICTURE_SUFFIXES, encode_picture
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, check_not_input, ends_in_slash, expand_home, names_folder
from kerasrdd.formats.base import Draft, DraftImage
from kerasrdd.formats.common.naming import relative_paths, stems
from kerasrdd.formats.objects import LabelledObject
from kerasrdd.formats.results import ImageResult
from kerasrdd.formats.table import result_formats
from kerasrdd.outputs.folder import FolderFormat
from kerasrdd.stamps import check_replaceable, write_stamped

Results = Sequence[ImageResult]

FORMATS = result_formats()
FOLDER_FORMATS = {name: FolderFormat(name, kind) for name, kind in FORMATS.items() if kind.patterns}
PICTURE, PICTURES = "picture", "pictures"
# The endings that tell a format, the longest first.
ENDINGS = {
    **{
        FORMATS[name].ending: name
        for name in sorted(FORMATS, key=lambda name: -len(FORMATS[name].ending))
        if name not in FOLDER_FORMATS
    },
    **dict.fromkeys(PICTURE_SUFFIXES, PICTURE),
}


def format_of(output: PathLike, named: str | None, images: int) -> str:
    """Returns the format to write, or raises if `output` can't hold so many images' results."""
    if named not in (None, PICTURES, *FORMATS):
        raise InputError(f"no format named {named!r}; use {', '.join(FORMATS)}")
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
    in_folder = _is_folder(path, kind)
    one_each = kind in FOLDER_FORMATS and FOLDER_FORMATS[kind].has_file_for_each_image
    if one_each and not in_folder and images != 1:
        raise InputError(f"{path}: one {kind} file can't hold {images} images; name a folder")
    if kind == PICTURES or in_folder:
        if path.is_file():
            raise InputError(f"{path}: {kind} output needs a folder")
    elif path.is_dir() or ends_in_slash(output):
        raise InputError(f"{path}: {kind} output needs a file")
    return kind


def save_detections(
    results: ImageResult | Iterable[ImageResult],
    path: PathLike,
    format: str | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Writes one image's detections, or several images', as a file or as a folder of labels.

    Args:
        format: "json", "jsonl", "csv", "geojson" or "coco" for a file; "yolo", "dota", "cvat",
            "labelme", "label-studio" or "voc" for a folder. By default the path's ending tells,
            and may also be a picture's.
        overwrite: Whether to replace a file that kerasrdd didn't write, or that has been changed
            since. Its own earlier output is always replaced, and a source image never.

    Example:
        >>> kerasrdd.save_detections(model.detect(["a.tif", "b.tif"]), "ships.geojson")
    """
    several = [results] if isinstance(results, ScoredBoxes) else results
    results = list(cast(Iterable[ImageResult], several))
    kind = format_of(path, format, len(results))
    if kind == PICTURES:
        raise InputError(f"{path}: name a file, ending in one of {', '.join(ENDINGS)}")
    write_results(results, expand_home(path), kind, overwrite)


def check_output(path: Path, kind: str, overwrite: bool) -> None:
    """Raises if writing this format to `path` would lose a user's work."""
    if _is_folder(path, kind):
        FOLDER_FORMATS[kind].check(path, overwrite)
    else:
        check_replaceable(path, overwrite)


def write_results(
    results: Results, path: Path, kind: str, overwrite: bool, settings: str = ""
) -> None:
    """Writes a format that `format_of` chose, stamped with the `settings` of the search."""
    check_not_input([path], (found.path for found in results if found.path))
    if _is_folder(path, kind):
        texts = FORMATS[kind].write(_draft(results, path))
        FOLDER_FORMATS[kind].write(texts, path, overwrite, settings)
        return
    check_replaceable(path, overwrite)
    if kind == PICTURE:
        write_stamped(path, encode_picture(path, results[0].draw()), settings)
    else:
        text, *_ = FORMATS[kind].write(_draft(results, path.parent)).values()
        write_stamped(path, text, settings)


def _is_folder(path: Path, kind: str) -> bool:
    return kind in FOLDER_FORMATS and not FOLDER_FORMATS[kind].is_one_file(path)


def _draft(results: Results, folder: Path) -> Draft:
    paths = [found.path for found in results]
    images = [
        DraftImage(stem, file_name.as_posix(), found.path, found.shape, _objects(found))
        for found, stem, file_name in zip(results, stems(paths), relative_paths(paths), strict=True)
    ]
    classes = dict.fromkeys(name for found in results for name in found.classes)
    return Draft(folder, images, list(classes), results)


def _objects(found: ImageResult) -> list[LabelledObject]:
    rows = zip(
        found.names, found.corners.reshape(-1, 8).tolist(), found.scores.tolist(), strict=True
    )
    return [LabelledObject(name, corners, score=score) for name, corners, score in rows]
