"""Writes detections as a picture, a video or results, in a format that a path's ending chooses."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from kerasrdd.drawing.boxes import PICTURE_SUFFIXES, encode_picture
from kerasrdd.drawing.results import draw_result
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, check_not_input, ends_in_slash, expand_home, names_folder
from kerasrdd.formats.base import Draft, DraftImage, ResultFormat
from kerasrdd.formats.common.naming import relative_paths, stems
from kerasrdd.formats.objects import LabelledObject
from kerasrdd.formats.table import result_formats
from kerasrdd.image_boxes import ImageBoxes
from kerasrdd.outputs.drafted_file import check_file_output, write_through_draft
from kerasrdd.outputs.folder import FolderFormat
from kerasrdd.outputs.video import write_video
from kerasrdd.stamps import check_replaceable, write_stamped

Results = Sequence[ImageBoxes]

PICTURE, PICTURES, VIDEO = "picture", "pictures", "mp4"
FORMATS = result_formats()
FORMATS[VIDEO] = ResultFormat(ending=".mp4", write_file=write_video, holds_frames=True)
FOLDER_FORMATS = {name: FolderFormat(name, kind) for name, kind in FORMATS.items() if kind.patterns}
ALIASES = {"gpkg": "geopackage", "shp": "shapefile"}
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
    named = named and ALIASES.get(named, named)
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
    if kind in FORMATS and FORMATS[kind].companions and path.suffix != FORMATS[kind].ending:
        raise InputError(f"{path}: a {kind}'s name must end in {FORMATS[kind].ending}")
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
    results: ImageBoxes | Iterable[ImageBoxes],
    path: PathLike,
    format: str | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Writes one image's detections, or several images', as a file or as a folder of labels.

    Args:
        results: They may be a `stream`. Rows and videos are then written as they come.
        format: "json", "jsonl", "csv", "geojson", "geopackage", "shapefile", "coco" or "mp4" for
            a file; "yolo", "dota", "cvat", "labelme", "label-studio" or "voc" for a folder. By
            default the path's ending tells, and may also be a picture's.
        overwrite: Whether to replace a file that kerasrdd didn't write, or that has been changed
            since. Its own earlier output is always replaced, and a source image never.

    Example:
        >>> kerasrdd.save_detections(model.detect(["a.tif", "b.tif"]), "ships.geojson")
    """
    results = [results] if isinstance(results, ImageBoxes) else results
    kind = format_of(path, format, 1)
    if kind == PICTURES:
        raise InputError(f"{path}: name a file, ending in one of {', '.join(ENDINGS)}")
    if not holds_frames(kind):
        results = list(_unless_frames(results, path, kind))
        format_of(path, format, len(results))
    write_results(results, expand_home(path), kind, overwrite)


def holds_frames(kind: str) -> bool:
    return kind == PICTURES or (kind in FORMATS and FORMATS[kind].holds_frames)


def frames_error(path: PathLike, kind: str) -> InputError:
    endings = ", ".join(end for end, other in ENDINGS.items() if holds_frames(other))
    return InputError(f"{path}: {kind} output can't hold a video's frames; use {endings}")


def _unless_frames(
    results: Iterable[ImageBoxes], path: PathLike, kind: str
) -> Iterator[ImageBoxes]:
    """One frame alone is an image like any other."""
    for index, found in enumerate(results):
        if index and found.frame is not None:
            raise frames_error(path, kind)
        yield found


def check_output(path: Path, kind: str, overwrite: bool) -> None:
    """Raises if writing this format to `path` would lose a user's work."""
    if _is_folder(path, kind):
        FOLDER_FORMATS[kind].check(path, overwrite)
    elif kind == PICTURE:
        check_replaceable(path, overwrite)
    else:
        check_file_output(path, FORMATS[kind], overwrite)


def write_results(
    results: Iterable[ImageBoxes], path: Path, kind: str, overwrite: bool, settings: str = ""
) -> None:
    """Writes a format that `format_of` chose, stamped with the `settings` of the search."""
    format = FORMATS.get(kind)
    if format and format.write_file:
        write_through_draft(results, path, format, overwrite, settings)
        return
    results = list(results)
    check_not_input([path], (found.path for found in results if found.path))
    if format is None or format.write is None:
        check_replaceable(path, overwrite)
        write_stamped(path, encode_picture(path, draw_result(results[0])), settings)
    elif _is_folder(path, kind):
        FOLDER_FORMATS[kind].write(format.write(_draft(results, path)), path, overwrite, settings)
    else:
        check_replaceable(path, overwrite)
        text, *_ = format.write(_draft(results, path.parent)).values()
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


def _objects(found: ImageBoxes) -> list[LabelledObject]:
    rows = zip(
        found.names, found.corners.reshape(-1, 8).tolist(), found.scores.tolist(), strict=True
    )
    return [LabelledObject(name, corners, score=score) for name, corners, score in rows]
