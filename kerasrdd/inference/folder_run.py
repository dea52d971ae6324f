"""Detects in many files, so that the results so far outlive a bad file or an interruption."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from kerasrdd.boxes import Detections, outputs
from kerasrdd.boxes.drawing import PICTURE_SUFFIXES
from kerasrdd.boxes.outputs.folder import check_folder
from kerasrdd.boxes.outputs.labels import relative_paths
from kerasrdd.data.images import IMAGE_SUFFIXES
from kerasrdd.data.opening import open_scene
from kerasrdd.data.preview import attach_source
from kerasrdd.errors import InputError
from kerasrdd.evaluation.reading import read_detections
from kerasrdd.files import check_not_input, list_files
from kerasrdd.inference.journal import Journal
from kerasrdd.inference.predictor import UNREADABLE

NAMING_WHOLE_PATHS = ("json", "jsonl", "csv", "geojson")


def find_images(sources: Sequence[Path], passed_over: Path | None = None) -> list[Path]:
    """Returns the files named and the images in and below the folders named, each once."""
    images = []
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such file or folder")
        found = list_files(source, IMAGE_SUFFIXES) if source.is_dir() else [source]
        if passed_over and source.resolve() in passed_over.resolve().parents:
            inner = source / passed_over.resolve().relative_to(source.resolve())
            found = [image for image in found if not image.is_relative_to(inner)]
        if not found:
            raise InputError(f"{source}: holds no images ({', '.join(IMAGE_SUFFIXES)})")
        images += found
    return list({os.path.abspath(image): image for image in images}.values())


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


class FolderRun:
    """Gathers images' detections for one output. `todo` lists the images still to search.

    Args:
        settings: Whatever the results depend on, which a resumed run must share.
    """

    def __init__(
        self, images: list[Path], output: Path, kind: str | None, settings: object, resume: bool
    ) -> None:
        self.images, self.output = images, output
        self.format = outputs.format_of(output, kind, len(images))
        self.pictures: dict[Path | None, Path] = {}
        if self.format == outputs.PICTURES:  # folders are mirrored, so that names don't collide
            names = map(_picture_name, relative_paths(images))
            self.pictures = {
                image: output / name for image, name in zip(images, names, strict=True)
            }
        if self.format in outputs.FOLDER_FORMATS:
            check_folder(output)
        check_not_input([output, *self.pictures.values()], images)
        self.journal = Journal(output, settings)
        self.done = {_key(found.path): found for found in self._earlier()} if resume else {}
        if resume and self.pictures:
            self.todo = [image for image in images if not self.pictures[image].exists()]
        else:
            self.todo = [image for image in images if _key(image) not in self.done]

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Writes the output as the block ends, however it ends."""
        if self.pictures:
            yield
            return
        with self.journal.open(self.done.values()):
            try:
                yield
            finally:
                order = dict.fromkeys([*map(_key, self.images), *self.done])
                if results := [self.done[key] for key in order if key in self.done]:
                    named = None if self.format == outputs.PICTURE else self.format
                    outputs.save_detections(results, self.output, named)
        if self.done.keys() >= set(map(_key, self.images)) or not self.done:
            self.journal.path.unlink()

    def add(self, found: Detections) -> None:
        if self.pictures:
            found.save(self.pictures[found.path])
        else:
            self.journal.add(found)
            self.done[_key(found.path)] = found

    def _earlier(self) -> Iterator[Detections]:
        earlier = self.journal.read()
        if not earlier and self.format in NAMING_WHOLE_PATHS and self.output.exists():
            earlier = read_detections(self.output)
        for found in earlier:
            try:
                yield attach_source(found, open_scene(found.path or ""))
            except (InputError, OSError) as error:
                raise InputError(f"can't resume {self.output}: {error}") from error


def _key(path: Path | None) -> str:
    return os.path.abspath(path or "")


def _picture_name(path: Path) -> Path:
    return path if path.suffix.lower() in PICTURE_SUFFIXES else path.with_name(f"{path.name}.jpg")
