"""A run's folder: its settings, its log, its best model and the checkpoint that it resumes from."""

import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, atomic_path, read_bytes, write_atomically
from kerasrdd.record import FORMAT_VERSION, check_format_version
from kerasrdd.training.recipe import Recipe

STATE_ENTRY = "run.json"


@dataclass
class RunState:
    """How far a run has come. It is stored inside the checkpoint, so the two always agree."""

    progress: float = 0.0
    steps: int = 0
    best: dict[str, Any] | None = None
    log: list[dict[str, Any]] = field(default_factory=list)


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        self.model = self.path / "model.keras"
        self.checkpoint = self.path / "checkpoint.keras"
        self.settings = self.path / "settings.json"
        self.log = self.path / "log.jsonl"

    def check_unused(self) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path}: is a file; name a folder")
        if any(file.exists() for file in (self.model, self.checkpoint, self.settings, self.log)):
            raise InputError(f"{self.path}: holds a run already; name another folder, or --resume")

    def write_recipe(self, recipe: Recipe) -> None:
        settings = {"format_version": FORMAT_VERSION, "recipe": asdict(recipe)}
        write_atomically(self.settings, json.dumps(settings, indent=2) + "\n")

    def read_recipe(self) -> Recipe:
        if not self.settings.exists():
            raise InputError(f"{self.path}: holds no run to resume")
        try:
            settings = json.loads(read_bytes(self.settings))
            version, recipe = settings["format_version"], settings["recipe"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.settings}: damaged: {error}") from error
        check_format_version(version, self.settings)
        return Recipe.from_settings(recipe, self.settings)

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
