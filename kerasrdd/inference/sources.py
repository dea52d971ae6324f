"""Finds the images and videos that files, folders and patterns name."""

import contextlib
import glob
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.drawing.boxes import PICTURE_SUFFIXES
from kerasrdd.errors import UNREADABLE, InputError
from kerasrdd.files import PathLike, expand_home, list_files
from kerasrdd.imagery.images import IMAGE_SUFFIXES
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.spooling import as_file, is_encoded
from kerasrdd.imagery.video import VIDEO_SUFFIXES, is_video, read_frames, timing_of
from kerasrdd.inference.area import Area
from kerasrdd.stamps import is_ours


def is_single(source: Any) -> bool:
    """Whether it is one thing to search, and not a collection of such things."""
    if isinstance(source, str | os.PathLike) or is_encoded(source):
        return True
    return not isinstance(source, Iterable) or (hasattr(source, "shape") and len(source.shape) < 4)


def gives_one_result(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return is_single(source) and not is_video(Path(str(getattr(source, "name", ""))))
    path = expand_home(source)
    return not (path.is_dir() or is_video(path) or _is_pattern(path))


def expanded(sources: Any) -> Iterator[Any]:
    """Yields the files and arrays that one of a caller's sources stands for, or several do."""
    for source in [sources] if is_single(sources) else sources:
        if isinstance(source, str | os.PathLike):
            yield from find_images([source])
        elif isinstance(source, np.ndarray) and isinstance(sources, Iterator):
            yield source.copy()  # we read ahead, and a camera's loop may fill one array again
        else:
            yield as_file(source) if is_encoded(source) else source


def find_images(sources: Sequence[PathLike], output: PathLike | None = None) -> list[Path]:
    """Returns the files named and the images that folders and patterns hold, each once.

    A folder without images gives its videos. In a folder, the pictures that an earlier run drew
    into `output` are passed over.
    """
    images = []
    for source in map(expand_home, sources):
        if _is_pattern(source):
            images += _matches(source, output)
            continue
        if not source.exists():
            raise InputError(f"{source}: no such file or folder")
        found = _images_in(source, output) if source.is_dir() else [source]
        if not found:
            raise InputError(f"{source}: holds no images ({', '.join(IMAGE_SUFFIXES)})")
        images += found
    return list({os.path.abspath(image): image for image in images}.values())


def _is_pattern(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not os.path.exists(path)


def _matches(pattern: Path, output: PathLike | None) -> list[Path]:
    suffixes, images = (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".vrt"), []
    # A folder that exists under its own name, such as `survey [2024]`, is no part of the pattern.
    root = next((folder for folder in pattern.parents if os.path.isdir(folder)), Path())
    for name in sorted(glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)):
        path = root / name
        if path.is_dir():
            images += _images_in(path, output)
        elif path.suffix.lower() in suffixes:
            images.append(path)
    images = _without_our_pictures(images, root, output)
    if not images:
        raise InputError(f"{pattern}: no such file, and no image or video matches it")
    return images


def _images_in(folder: Path, output: PathLike | None) -> list[Path]:
    images = list_files(folder, IMAGE_SUFFIXES) or list_files(folder, VIDEO_SUFFIXES)
    return _without_our_pictures(images, folder, output)


def _without_our_pictures(images: list[Path], folder: Path, output: PathLike | None) -> list[Path]:
    target = None if output is None else expand_home(output).resolve()
    if target is None or not target.is_relative_to(folder.resolve()):
        return images
    inner = folder / target.relative_to(folder.resolve())
    return [image for image in images if not (image.is_relative_to(inner) and _is_drawn(image))]


def _is_drawn(image: Path) -> bool:
    return (image.suffix.lower() in PICTURE_SUFFIXES or is_video(image)) and is_ours(image)


def count_frames(image: Path) -> int:
    """Returns how many results a file will give. One that can't be read gives an error."""
    with contextlib.suppress(*UNREADABLE):
        return timing_of(image).frames if is_video(image) else 1
    return 1


def has_georeference(image: Path) -> bool:
    try:
        return open_scene(image).georeference is not None
    except UNREADABLE:
        return False


def check_any_touches(images: list[Path], area: Area) -> None:
    """Some of a set of tiles lie outside an area. If all do, the area is a mistake."""
    outside: list[Path | None] = []
    for image in images:
        with contextlib.suppress(*UNREADABLE):  # the search reports it
            pixels = next(read_frames(image)).pixels if is_video(image) else image
            if not area.within(open_scene(pixels)).is_empty:
                return
            outside.append(image)
    if outside:
        raise area.outside_error(outside)


def from_first_readable(
    images: list[Path], on_unreadable: Callable[[Exception], None]
) -> list[Path]:
    """Returns `images` without the unreadable ones that it starts with."""
    for index, image in enumerate(images):
        try:
            timing_of(image) if is_video(image) else open_scene(image).load()
        except UNREADABLE as error:
            on_unreadable(error)
        else:
            return images[index:]
    return []
