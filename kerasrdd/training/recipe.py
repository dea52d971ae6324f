"""The settings of a training run."""

import math
import os
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from kerasrdd import presets
from kerasrdd.data import Augmentation
from kerasrdd.data.adapt import ALL_BANDS
from kerasrdd.errors import InputError
from kerasrdd.files import read_text

NO_VALIDATION = "none"
PAPER_RECIPES = presets.ZOO / "papers"
LENGTHS = ("epochs", "steps", "minutes")
POSITIVE = (
    *LENGTHS,
    "batch_size",
    "learning_rate",
    "backbone_rate",
    "scale",
    "long_side",
    "tile_size",
    "weight",
    "metres_per_pixel",
)
CHOICES = {
    "boxes": ("oriented", "upright"),
    "precision": ("float32", "mixed_bfloat16", "mixed_float16"),
}


@dataclass(frozen=True)
class Sgd:
    """SGD with momentum 0.9. `weight_decay` is as PyTorch means it; a drop is [step, rate]."""

    weight_decay: float = 0.0
    warm_up_steps: int = 0
    drops: list[list[float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        numbers = [self.weight_decay, self.warm_up_steps, *(n for d in self.drops for n in d)]
        if min(numbers) < 0 or any(len(drop) != 2 for drop in self.drops):
            raise InputError("sgd takes no negative number, and each drop as [step, rate]")


@dataclass(frozen=True)
class Source:
    """One of several datasets, and how to read it.

    Attributes:
        data: Its folder, within the one that the run is given.
        classes: The classes to keep, each with the name to learn it by. By default, all.
        absent: Other classes that its images are known not to hold, and so teach as background.
        background: Whether it is a folder of images that hold no object of any class.
        weight: Its share of the training tiles. Give one to every source, or to none.
    """

    data: str
    split: str | None = None
    val_split: str | None = None
    boxes: str | None = None
    format: str | None = None
    classes: dict | None = None
    absent: list = field(default_factory=list)
    background: bool = False
    weight: float | int | None = None

    def __post_init__(self) -> None:
        _check_fields(self)


@dataclass(frozen=True)
class Recipe:
    """What to train, and how. A setting left at None is chosen from the data."""

    model: str | None = None
    arguments: dict = field(default_factory=dict)  # for an architecture's constructor
    split: str | None = None
    val_split: str | None = None
    boxes: str | None = None
    format: str | None = None
    classes: dict | None = None  # those to keep, each with the name to learn it by
    sources: list = field(default_factory=list)  # of `Source`
    bands: list | str | None = None
    epochs: int | None = None
    steps: int | None = None
    minutes: float | int | None = None
    batch_size: int | None = None
    seed: int = 0
    learning_rate: float | int | None = None
    backbone_rate: float | int | None = None
    sgd: Sgd | None = None
    precision: str | None = None
    scale: float | int | None = None
    long_side: int | None = None
    tile_size: int | None = None
    halvings: int | None = None
    finds_scale: bool = False
    metres_per_pixel: float | int | None = None
    threshold: float | int | None = None
    augmentation: Augmentation | None = None

    def __post_init__(self) -> None:
        _check_fields(self)
        if self.sources and (self.split or self.val_split or self.boxes or self.format):
            raise InputError("with sources, each has its own split, val_split, boxes and format")
        numbered = all(isinstance(band, int) and band > 0 for band in self.bands or ())
        if not numbered and self.bands != ALL_BANDS:
            raise InputError(f"bands must be whole numbers from 1 up, or 'all'; not {self.bands}")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"seed must be from 0 to {2**31 - 1}, not {self.seed}")
        for rivals in (LENGTHS, ("scale", "long_side")):
            if len(given := [name for name in rivals if getattr(self, name)]) > 1:
                raise InputError(f"give {given[0]} or {given[1]}, not both")

    def with_settings(self, settings: dict[str, Any]) -> Recipe:
        known = [setting.name for setting in fields(self)]
        if unknown := sorted(set(settings) - set(known)):
            raise InputError(f"no setting named {unknown[0]!r}; use {', '.join(known)}")
        changed = dict(settings)
        for name, value in settings.items():
            if name in TABLES and isinstance(value, dict):
                changed[name] = TABLES[name](**value)
            elif name == "sources" and isinstance(value, list):
                changed[name] = [s if isinstance(s, Source) else Source(**s) for s in value]
            elif isinstance(value, tuple | os.PathLike):  # as they come back from a saved run
                changed[name] = list(value) if isinstance(value, tuple) else str(value)
        return replace(self, **changed)

    @classmethod
    def from_settings(cls, settings: dict[str, Any], source: object) -> Recipe:
        try:
            return cls().with_settings(settings)
        except (InputError, TypeError) as error:
            raise InputError(f"{source}: {error}") from error


def _check_fields(settings: Recipe | Source) -> None:
    for setting in fields(settings):
        name, value = setting.name, getattr(settings, setting.name)
        mistaken_flag = isinstance(value, bool) and setting.type is not bool
        if mistaken_flag or not isinstance(value, setting.type):  # type: ignore[arg-type]
            raise InputError(f"{name} can't be {value!r}")
        if value is None:
            continue
        if name in POSITIVE and not 0 < value < math.inf:
            raise InputError(f"{name} must be above zero, not {value}")
        if name in CHOICES and value not in CHOICES[name]:
            raise InputError(f"{name} must be one of {', '.join(CHOICES[name])}")
        if name in ("classes", "absent"):
            texts = [*value, *value.values()] if isinstance(value, dict) else value
            if not all(isinstance(text, str) for text in texts):
                raise InputError(f"{name} must hold class names, not {value}")


TABLES = {"augmentation": Augmentation, "sgd": Sgd}


def named_recipes() -> dict[str, Path]:
    own = {path.parent.name: path for path in presets.ZOO.glob(f"*/{presets.RECIPE}")}
    return dict(sorted((own | {path.stem: path for path in PAPER_RECIPES.glob("*.toml")}).items()))


def read_recipe(name: str) -> Recipe:
    """Reads a preset's or a paper's recipe, by name, or a TOML file."""
    path = named_recipes().get(name, Path(name))
    if not path.exists():
        raise InputError(f"{name}: neither a file nor a recipe ({', '.join(named_recipes())})")
    try:
        return Recipe.from_settings(tomllib.loads(read_text(path)), path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
