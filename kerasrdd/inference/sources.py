"""Finds the images that files and folders name."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from kerasrdd.drawing.boxes import PICTURE_SUFFIXES
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, expand_home, list_files
from kerasrdd.imagery.images import IMAGE_SUFFIXES
from kerasrdd.imagery.opening import open_scene
from kerasrdd.inference.predictor import UNREADABLE
from kerasrdd.stamps import is_ours


def find_images(sources: Sequence[PathLike], output: PathLike | None = None) -> list[Path]:
    """Returns the files named and the images in and below the folders named, each once.

    In a folder, the pictures that an earlier run drew into `output` are passed over.
    """
    images = []
    for source in map(expand_home, sources):
        if not source.exists():
            raise InputError(f"{source}: no such file or folder")
        found = _images_in(source, output) if source.is_dir() else [source]
        if not found:
            raise InputError(f"{source}: holds no images ({', '.join(IMAGE_SUFFIXES)})")
        images += found
    return list({os.path.abspath(image): image for image in images}.values())


def _images_in(folder: Path, output: PathLike | None) -> list[Path]:
    images = list_files(folder, IMAGE_SUFFIXES)
    target = None if output is None else expand_home(output).resolve()
    if target is None or not target.is_relative_to(folder.resolve()):
        return images
    inner = folder / target.relative_to(folder.resolve())
    return [image for image in images if not (image.is_relative_to(inner) and _is_drawn(image))]


def _is_drawn(image: Path) -> bool:
    return image.suffix.lower() in PICTURE_SUFFIXES and is_ours(image)


def from_first_readable(
    images: list[Path], on_unreadable: Callable[[Exception], None]
) -> list[Path]:
    """Returns `images` without the unreadable ones that it starts with."""
    for index, image in enumerate(images):
        try:
            open_scene(image).load()
        except UNREADABLE as error:
            on_unreadable(error)
        else:
            return images[index:]
    return []
