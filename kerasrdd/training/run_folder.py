"""A run's folder: its settings, its log, its best model and the checkpoint that it resumes from."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import filelock

from kerasrdd.errors import InputError
from kerasrdd.evaluation.report import PAGE_NAME
from kerasrdd.files import PathLike, atomic_path, read_bytes, remove_scratch_files, write_atomically
from kerasrdd.record import FORMAT_VERSION, check_format_version
from kerasrdd.training.recipe import Recipe

STATE_ENTRY = "run.json"


@dataclass
class RunState:
    """How far a run has come. It is stored inside the checkpoint, so the two always agree."""

    progress: float = 0.0
    steps: int = 0
    batch_size: int | None = None  # as the run first chose it
    rate_share: float = 1.0  # lowered each time that the run blows up
    best: dict[str, Any] | None = None
    log: list[dict[str, Any]] = field(default_factory=list)
    losses: list[list[float]] = field(default_factory=list)  # epoch and loss
    val_images: int | None = None  # how many each validation takes, if there is no time for all


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        self.model = self.path / "model.keras"
        self.checkpoint = self.path / "checkpoint.keras"
        self.settings = self.path / "settings.json"
        self.log = self.path / "log.jsonl"
        self.curves = self.path / "curves.png"
        self.precision = self.path / "precision_recall.png"
        self.predictions = self.path / "predictions.jpg"
        self.report = self.path / PAGE_NAME

    def check_unused(self) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path}: is a file; name a folder")
        if any(file.exists() for file in vars(self).values() if file != self.path):
            raise InputError(f"{self.path}: holds a run already; name another folder, or --resume")

    @contextmanager
    def held(self, recipe: Recipe, fingerprints: dict[str, str], resume: bool) -> Iterator[None]:
        """Keeps other runs out, and records the recipe and the fingerprints of the data."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout as error:
            raise InputError(f"{self.path}: another run is training in this folder") from error
        try:
            if not resume:
                self.check_unused()
                settings = {
                    "format_version": FORMAT_VERSION,
                    "recipe": asdict(recipe),
                    **fingerprints,
                }
                write_atomically(self.settings, json.dumps(settings, indent=2) + "\n")
            else:
                self._check_same_data(fingerprints)
            remove_scratch_files(self.path)  # of a run that was killed while saving
            try:
                yield
            except Exception:
                if not (resume or self.checkpoint.exists()):
                    self.settings.unlink()  # nothing was learned, so the folder is free again
                raise
        finally:
            lock.release()

    def _check_same_data(self, fingerprints: dict[str, str]) -> None:
        """A run of an earlier format has recorded fewer of them."""
        saved = self._read_settings()
        if any(saved.get(name, value) != value for name, value in fingerprints.items()):
            raise InputError(f"{self.path}: this run began on other images or labels")

    def read_recipe(self) -> Recipe:
        return Recipe.from_settings(self._read_settings()["recipe"], self.settings)

    def _read_settings(self) -> dict[str, Any]:
        if not self.settings.exists():
            raise InputError(f"{self.path}: holds no run to resume")
        try:
            settings: dict[str, Any] = json.loads(read_bytes(self.settings))
            version, _ = settings["format_version"], settings["recipe"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.settings}: damaged: {error}") from error
        check_format_version(version, self.settings)
        return settings

    def write_checkpoint(self, model: Any, state: RunState) -> None:
        with atomic_path(self.checkpoint) as scratch:
            model.save(scratch)
            with zipfile.ZipFile(scratch, "a") as archive:
                archive.writestr(STATE_ENTRY, json.dumps(asdict(state)))
        write_atomically(self.log, "".join(json.dumps(row) + "\n" for row in state.log))

    def read_state(self) -> RunState:
        if not self.checkpoint.exists():
            return RunState()
        try:
            with zipfile.ZipFile(self.checkpoint) as archive:
                return RunState(**json.loads(archive.read(STATE_ENTRY)))
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
            raise InputError(f"{self.checkpoint}: not a run's checkpoint: {error}") from error
