"""The settings of a training run."""

import math
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from kerasrdd import presets
from kerasrdd.data import Augmentation
from kerasrdd.errors import InputError
from kerasrdd.files import read_text

NO_VALIDATION = "none"
POSITIVE = ("epochs", "minutes", "batch_size", "learning_rate", "scale", "tile_size")


@dataclass(frozen=True)
class Recipe:
    """What to train, and how. A setting left at None is chosen from the data."""

    model: str = "hisrdd_nano"
    split: str | None = None
    val_split: str | None = None
    epochs: int | None = None
    minutes: float | int | None = None
    batch_size: int = 8
    seed: int = 0
    learning_rate: float | int | None = None
    scale: float | int | None = None
    tile_size: int | None = None
    threshold: float | int | None = None
    augmentation: Augmentation = field(default_factory=Augmentation)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, kind = getattr(self, setting.name), setting.type
            if isinstance(value, bool) or not isinstance(value, kind):  # type: ignore[arg-type]
                raise InputError(f"{setting.name} can't be {value!r}")
            if setting.name in POSITIVE and value is not None and not 0 < value < math.inf:
                raise InputError(f"{setting.name} must be above zero, not {value}")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed must be from 0 to {2**32 - 1}, not {self.seed}")
        if self.epochs and self.minutes:
            raise InputError("give epochs or minutes, not both")

    @classmethod
    def from_settings(cls, settings: dict[str, Any], source: object) -> "Recipe":
        known = [setting.name for setting in fields(cls)]
        try:
            if unknown := sorted(set(settings) - set(known)):
                raise InputError(f"no setting named {unknown[0]!r}; use {', '.join(known)}")
            augmentation = Augmentation(**settings.get("augmentation", {}))
            return cls(**{**settings, "augmentation": augmentation})
        except (InputError, TypeError) as error:
            raise InputError(f"{source}: {error}") from error


def read_recipe(name: str) -> Recipe:
    """Reads a preset's recipe, or a TOML file."""
    path = presets.ZOO / name / presets.RECIPE if name in presets.names() else Path(name)
    try:
        return Recipe.from_settings(tomllib.loads(read_text(path)), path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
