"""Saves many images' results, so that those so far outlive a bad file or an interruption."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePath

from kerasrdd import outputs
from kerasrdd.detections import Detections
from kerasrdd.drawing.boxes import PICTURE_SUFFIXES
from kerasrdd.errors import InputError
from kerasrdd.evaluation.reading import read_detections
from kerasrdd.files import PathLike, check_not_input, exclusively, expand_home
from kerasrdd.formats.common.naming import relative_paths
from kerasrdd.imagery.opening import open_scene
from kerasrdd.inference.attaching import attach_source
from kerasrdd.inference.journal import Journal
from kerasrdd.stamps import check_replaceable, read_stamp

NAMING_WHOLE_PATHS = ("json", "jsonl", "csv", "geojson")


def settings_of(model_files: list[Path], options: Mapping[str, object]) -> str:
    """Returns a digest of whatever results depend on, which a resumed run must share."""
    digest = hashlib.sha256(repr(sorted(options.items())).encode())
    for file in model_files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]


def folder_run(
    images: list[Path],
    output: PathLike,
    kind: str | None,
    settings: str,
    *,
    resume: bool,
    overwrite: bool,
) -> "FolderRun":
    """Returns the kind of run that `output` and the format named ask for."""
    kind = outputs.format_of(output, kind, len(images))
    run = PicturesRun if kind == outputs.PICTURES else ResultsRun
    return run(images, expand_home(output), kind, settings, resume, overwrite)


class FolderRun(ABC):
    """Takes images' detections to one output."""

    def __init__(
        self,
        images: list[Path],
        output: Path,
        kind: str,
        settings: str,
        resume: bool,
        overwrite: bool,
    ) -> None:
        self.images = images
        self.output = output
        self.kind = kind
        self.settings = settings
        self.resume = resume
        self.overwrite = overwrite

    @abstractmethod
    def writing(self) -> AbstractContextManager[list[Path]]:
        """Checks the output and keeps other runs from it. Gives the images still to search."""

    @abstractmethod
    def add(self, found: Detections) -> None:
        """Keeps one image's result."""

    def _locked(self, folder: Path, names: list[str]) -> AbstractContextManager[None]:
        """Runs that write other names in the folder may go on alongside."""
        digest = hashlib.sha256(repr(sorted(names)).encode()).hexdigest()[:16]
        refusal = f"{self.output}: another run is writing this output"
        return exclusively(folder / f".kerasrdd-{digest}.lock", refusal)

    def _check_same_settings(self, stamps: list[str | None]) -> None:
        """Our own files with other settings are redone only if a run with these had begun."""
        if set(stamps) - {None} and self.settings not in stamps:
            raise InputError(
                f"{self.output}: was written with another model or other options; "
                "run without --resume to replace it"
            )


class PicturesRun(FolderRun):
    """Draws each image as it is ready. Folders are mirrored, so that names don't collide."""

    @contextmanager
    def writing(self) -> Iterator[list[Path]]:
        names = [_picture_name(path) for path in relative_paths(self.images)]
        self.pictures: dict[Path | None, Path] = {
            image: self.output / name for image, name in zip(self.images, names, strict=True)
        }
        check_not_input(self.pictures.values(), self.images)
        with self._locked(self.output, names):
            todo = self._undrawn() if self.resume else self.images
            for image in todo:
                check_replaceable(self.pictures[image], self.overwrite)
            yield todo

    def add(self, found: Detections) -> None:
        picture = self.pictures[found.path]
        outputs.write_results([found], picture, outputs.PICTURE, self.overwrite, self.settings)

    def _undrawn(self) -> list[Path]:
        stamps = {image: read_stamp(self.pictures[image]) for image in self.images}
        self._check_same_settings(list(stamps.values()))
        return [image for image, stamp in stamps.items() if stamp != self.settings]


class ResultsRun(FolderRun):
    """Gathers results in a journal, and writes the output from them at the end."""

    @contextmanager
    def writing(self) -> Iterator[list[Path]]:
        check_not_input([self.output], self.images)
        self.journal = Journal(self.output, self.settings)
        with self._locked(self.journal.path.parent, [self.journal.path.name]):
            outputs.check_output(self.output, self.kind, self.overwrite)
            self.done = {_key(found.path): found for found in self._earlier()}
            try:
                with self.journal.open(self.done.values()):
                    yield [image for image in self.images if _key(image) not in self.done]
            except BaseException:
                self._keep_results_so_far()
                raise
            self._finish()

    def add(self, found: Detections) -> None:
        self.journal.add(found)
        self.done[_key(found.path)] = found

    def _keep_results_so_far(self) -> None:
        """An earlier output may be whole, so only the journal is kept beside one."""
        if not self.done:
            self.journal.path.unlink(missing_ok=True)
        elif not self._output_files():
            self._write()

    def _finish(self) -> None:
        if self.done:
            self._write()
        if self.done and any(_key(image) not in self.done for image in self.images):
            self.journal.mark_ended()  # so that --resume tries the unreadable ones alone
        else:
            self.journal.path.unlink()

    def _write(self) -> None:
        order = dict.fromkeys([*map(_key, self.images), *self.done])
        results = [self.done[key] for key in order if key in self.done]
        outputs.write_results(results, self.output, self.kind, self.overwrite, self.settings)

    def _output_files(self) -> list[Path]:
        if self.kind in outputs.FOLDER_FORMATS:
            return outputs.FOLDER_FORMATS[self.kind].files_in(self.output)
        return [self.output] if self.output.exists() else []

    def _earlier(self) -> list[Detections]:
        """Returns the results to start from."""
        if self.resume:
            return [self._with_source(found) for found in self.journal.read() or self._finished()]
        if self.journal.is_of_interrupted_run() and not self.overwrite:
            raise InputError(
                f"{self.journal.path}: holds an interrupted run's results; "
                "go on with --resume, or start again with --overwrite"
            )
        return []

    def _finished(self) -> list[Detections]:
        """Returns a finished output's results, if its format says which files they are of."""
        stamps = [read_stamp(file) for file in self._output_files()]
        self._check_same_settings(stamps)
        if self.kind in NAMING_WHOLE_PATHS and stamps == [self.settings]:
            return read_detections(self.output)
        return []

    def _with_source(self, found: Detections) -> Detections:
        try:
            return attach_source(found, open_scene(found.path or ""))
        except (InputError, OSError) as error:
            raise InputError(f"can't resume {self.output}: {error}") from error


def _key(path: Path | None) -> str:
    return os.path.abspath(path or "")


def _picture_name(path: PurePath) -> str:
    return str(path) if path.suffix.lower() in PICTURE_SUFFIXES else f"{path}.jpg"
