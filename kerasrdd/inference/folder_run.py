"""Saves many images' results, so that those so far outlive a bad file or an interruption."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby
from pathlib import Path, PurePath

from kerasrdd import outputs
from kerasrdd.detections import Detections
from kerasrdd.drawing.boxes import PICTURE_SUFFIXES
from kerasrdd.errors import InputError
from kerasrdd.evaluation.reading import read_detections
from kerasrdd.files import PathLike, check_not_input, exclusively, expand_home
from kerasrdd.formats.common.layer_writing import unplaced_error
from kerasrdd.formats.common.mosaic import without_repeats
from kerasrdd.formats.common.naming import relative_paths
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.video import is_video
from kerasrdd.inference.attaching import attach_source
from kerasrdd.inference.journal import Journal, key_of
from kerasrdd.inference.sources import has_georeference
from kerasrdd.inference.tally import Tally
from kerasrdd.stamps import check_replaceable, read_stamp

NAMING_WHOLE_PATHS = ("json", "jsonl", "csv", "geojson")


def settings_of(model_files: list[Path], options: Mapping[str, object]) -> str:
    """Returns a digest of whatever results depend on, which a resumed run must share."""
    chosen = {name: value for name, value in options.items() if name != "scheduler"}
    digest = hashlib.sha256(repr(sorted(chosen.items())).encode())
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
) -> FolderRun:
    """Returns the kind of run that `output` and the format named ask for."""
    kind = outputs.format_of(output, kind, len(images))
    if any(map(is_video, images)) and not outputs.holds_frames(kind):
        raise outputs.frames_error(output, kind)
    if kind == outputs.VIDEO and not (len(images) == 1 and is_video(images[0])):
        raise InputError(f"{output}: a drawn video needs one video as its source; name a folder")
    run = PicturesRun if kind in (outputs.PICTURES, outputs.VIDEO) else ResultsRun
    return run(images, expand_home(output), kind, settings, resume, overwrite)


class FolderRun(ABC):
    """Takes images' detections to one output.

    Attributes:
        counts: Those of each image that the finished output holds, if it can tell.
    """

    counts: list[Counter[str]] | None = None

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

    @abstractmethod
    def add_video(self, video: Path, frames: Iterable[Detections]) -> None:
        """Keeps all of a video's frames, one at a time; if they raise, none of them."""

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
    """Draws each image or video as it is ready. Folders are mirrored, so names don't collide."""

    @contextmanager
    def writing(self) -> Iterator[list[Path]]:
        folder, names = self.output, _picture_names(self.images)
        if self.kind == outputs.VIDEO:
            folder, names = self.output.parent, [self.output.name]
        self.pictures: dict[Path | None, Path] = {
            image: folder / name for image, name in zip(self.images, names, strict=True)
        }
        check_not_input(self.pictures.values(), self.images)
        with self._locked(folder, names):
            todo = self._undrawn() if self.resume else self.images
            for image in todo:
                check_replaceable(self.pictures[image], self.overwrite)
            yield todo

    def add(self, found: Detections) -> None:
        picture = self.pictures[found.path]
        outputs.write_results([found], picture, outputs.PICTURE, self.overwrite, self.settings)

    def add_video(self, video: Path, frames: Iterable[Detections]) -> None:
        drawn = self.pictures[video]
        outputs.write_results(frames, drawn, outputs.VIDEO, self.overwrite, self.settings)

    def _undrawn(self) -> list[Path]:
        stamps = {image: read_stamp(self.pictures[image]) for image in self.images}
        self._check_same_settings(list(stamps.values()))
        return [image for image, stamp in stamps.items() if stamp != self.settings]


class ResultsRun(FolderRun):
    """Gathers results in a journal, and writes the output from them at the end.

    Images' results are kept in memory too, tied to their files. A video's are read back in turn.
    """

    @contextmanager
    def writing(self) -> Iterator[list[Path]]:
        check_not_input([self.output], self.images)
        self.format = outputs.FORMATS.get(self.kind)
        self._check_placed()
        self.journal = Journal(self.output, self.settings)
        self.stills: dict[str, Detections] = {}
        with self._locked(self.journal.path.parent, [self.journal.path.name]):
            outputs.check_output(self.output, self.kind, self.overwrite)
            finished = self._take_up_earlier()
            try:
                with self.journal.open():
                    for _, results in groupby(finished, lambda found: found.path):
                        self.journal.add(results)
                    yield self._undone()
            except BaseException:
                self._keep_results_so_far()
                raise
            self._finish()

    def add(self, found: Detections) -> None:
        self.journal.add([found])
        self.stills[key_of(found.path)] = found

    def add_video(self, video: Path, frames: Iterable[Detections]) -> None:
        self.journal.add(frames)

    def _check_placed(self) -> None:
        """GeoJSON has features without geometry, but a GIS file needs a coordinate system."""
        needs_map = self.format and self.format.is_layer and self.format.write_file
        if needs_map and not any(map(has_georeference, self.images)):
            open_scene(self.images[0]).load()  # which says so if it can't be read
            raise unplaced_error(self.images[0])

    def _undone(self) -> list[Path]:
        return [image for image in self.images if key_of(image) not in self.journal.spans]

    def _keep_results_so_far(self) -> None:
        """An earlier output may be whole, so only the journal is kept beside one."""
        if not self.journal.spans:
            self.journal.path.unlink(missing_ok=True)
        elif not self._output_files():
            self._write()

    def _finish(self) -> None:
        if self.journal.spans:
            self._write()
        if len(self.journal.spans) > 1:
            self.counts = self._counts()
        if self.journal.spans and self._undone():
            self.journal.mark_ended()  # so that --resume tries the unreadable ones alone
        else:
            self.journal.path.unlink()

    def _write(self) -> None:
        results = (found for part in self._parts() for found in part)
        outputs.write_results(results, self.output, self.kind, self.overwrite, self.settings)

    def _parts(self) -> Iterator[Iterable[Detections]]:
        """Yields the results of each image or video that is done."""
        for key in dict.fromkeys([*map(key_of, self.images), *self.journal.spans]):
            if key in self.stills:
                yield [self.stills[key]]
            elif key in self.journal.spans:
                yield self.journal.results(key)

    def _counts(self) -> list[Counter[str]]:
        if self.format and self.format.is_layer:
            return [Counter(found.names) for found in without_repeats([*self.stills.values()])]
        return [Tally(part).counts() for part in self._parts()]

    def _output_files(self) -> list[Path]:
        if self.kind in outputs.FOLDER_FORMATS:
            return outputs.FOLDER_FORMATS[self.kind].files_in(self.output)
        return [self.output] if self.output.exists() else []

    def _take_up_earlier(self) -> list[Detections]:
        """Returns the results to start from that are not in the journal yet."""
        if not self.resume:
            if self.journal.is_of_interrupted_run() and not self.overwrite:
                raise InputError(
                    f"{self.journal.path}: holds an interrupted run's results; "
                    "go on with --resume, or start again with --overwrite"
                )
            return []
        self.journal.take_up()
        finished = [] if self.journal.spans else self._finished()
        firsts = (next(self.journal.results(key)) for key in self.journal.spans)
        for found in (*firsts, *finished):
            if found.frame is None:
                self.stills[key_of(found.path)] = self._with_source(found)
        return finished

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


def _picture_names(images: list[Path]) -> list[str]:
    return [
        _with_ending(path, (".mp4",) if is_video(image) else PICTURE_SUFFIXES)
        for image, path in zip(images, relative_paths(images), strict=True)
    ]


def _with_ending(path: PurePath, endings: tuple[str, ...]) -> str:
    return str(path) if path.suffix.lower() in endings else f"{path}{endings[0]}"
