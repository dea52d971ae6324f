"""Lists the images that a user names, and where their pictures go."""

import os
from collections.abc import Sequence
from pathlib import Path

from kerasrdd.boxes.writers import PICTURE_SUFFIXES, check_output
from kerasrdd.data.images import IMAGE_SUFFIXES, list_files
from kerasrdd.errors import InputError


def find_images(sources: Sequence[Path]) -> list[Path]:
    """Returns the files named and the images in and below the folders named, each once."""
    images = []
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such file or folder")
        found = list_files(source, IMAGE_SUFFIXES) if source.is_dir() else [source]
        if not found:
            raise InputError(f"{source}: holds no images ({', '.join(IMAGE_SUFFIXES)})")
        images += found
    return list(dict.fromkeys(images))


def plan_outputs(images: list[Path], output: Path) -> dict[Path, Path] | None:
    """Returns each image's picture if `output` is a folder, or None if it is a single file.

    Raises if anything would be written over an input.
    """
    pictures = None
    if output.is_dir() or not output.suffix:
        # Folders are mirrored, so that two images of one name don't collide.
        absolute = [Path(os.path.abspath(image)) for image in images]
        root = os.path.commonpath([image.parent for image in absolute])
        pictures = {
            image: output / _picture_name(path.relative_to(root))
            for image, path in zip(images, absolute, strict=True)
        }
    else:
        check_output(output, len(images))
    inputs = {_identity(image) for image in images if image.exists()}
    for target in pictures.values() if pictures else [output]:
        if target.exists() and _identity(target) in inputs:
            raise InputError(f"{target}: this would overwrite an input; choose another --output")
    return pictures


def _picture_name(path: Path) -> Path:
    return path if path.suffix.lower() in PICTURE_SUFFIXES else path.with_name(f"{path.name}.jpg")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
