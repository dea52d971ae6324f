"""Checks a run's settings, data and folder, before the slow work begins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from kerasrdd import presets
from kerasrdd.data import Dataset
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.training.fingerprints import fingerprints
from kerasrdd.training.recipe import LENGTHS, Recipe, read_recipe
from kerasrdd.training.run_folder import RunFolder
from kerasrdd.training.splits import Data, Splits, choose_splits


class Reporter(Protocol):
    def say(self, message: str) -> None: ...

    def show(self, done: float, status: str) -> None: ...


class Job(NamedTuple):
    splits: Splits
    recipe: Recipe
    folder: RunFolder


@contextmanager
def prepared(
    data: Sequence[Data],
    output: PathLike,
    val: Dataset | None,
    recipe_name: str | None,
    resume: bool,
    settings: dict[str, Any],
) -> Iterator[Job]:
    """Yields the job, while holding its folder."""
    folder = RunFolder(output)
    saved = folder.read_recipe() if resume else None
    recipe = read_recipe(str(recipe_name)) if recipe_name else saved or Recipe()
    given = {name: value for name, value in settings.items() if value is not None}
    for rivals in (LENGTHS, ("scale", "long_side")):
        if given.keys() & set(rivals):
            recipe = replace(recipe, **dict.fromkeys(rivals))  # type: ignore[arg-type]
    recipe = recipe.with_settings(given)
    if saved is None:
        folder.check_unused()
        if recipe.model and recipe.model not in presets.ARCHITECTURES:
            presets.files_of(recipe.model)
    elif recipe != saved:
        raise InputError(f"--resume keeps the settings in {folder.settings}; these differ")
    splits = choose_splits(data, recipe, val)
    with folder.held(recipe, fingerprints(splits), resume):
        yield Job(splits, recipe, folder)
