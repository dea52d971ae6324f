"""`kerasrdd train`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from kerasrdd import presets
from kerasrdd.cli.console import Progress, import_keras_quietly, json_option
from kerasrdd.errors import InputError


@click.command()
@click.argument("data", type=Path)
@click.option("--output", required=True, type=Path, help="The run's folder; gets model.keras.")
@click.option("--model", help="An architecture, a preset or a .keras file. Default: a nano.")
@click.option("--split", help="The images to train on. Default: train.")
@click.option("--val-split", help="Default: val, or else a tenth is held out. 'none' uses none.")
@click.option("--epochs", type=int, help="Default: 60, or more for a small dataset.")
@click.option("--steps", type=int, help="In place of --epochs.")
@click.option("--minutes", type=float, help="Bounds the whole command, in place of --epochs.")
@click.option("--batch-size", type=int, help="Default: 8.")
@click.option("--seed", type=int, help="Default: 0.")
@click.option("--recipe", "recipe_name", help="A recipe's name, or a TOML file of settings.")
@click.option("--resume", is_flag=True, help="Go on with the run in --output.")
@json_option
@click.pass_obj
def train(
    started: float,
    data: Path,
    output: Path,
    recipe_name: str | None,
    resume: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train an architecture, or fine-tune a trained model, on a labelled dataset."""
    from kerasrdd.training.folder import RunFolder
    from kerasrdd.training.recipe import LENGTHS, Recipe, read_recipe
    from kerasrdd.training.splits import choose_splits

    folder = RunFolder(output)
    saved = folder.read_recipe() if resume else None
    recipe = read_recipe(recipe_name) if recipe_name else saved or Recipe()
    given = {name: value for name, value in options.items() if value is not None}
    if given.keys() & set(LENGTHS):
        recipe = replace(recipe, epochs=None, steps=None, minutes=None)
    recipe = replace(recipe, **given)
    if saved is None:
        folder.check_unused()
        if recipe.model and recipe.model not in presets.ARCHITECTURES:
            presets.files_of(recipe.model)
    elif recipe != saved:
        raise InputError(f"--resume keeps the settings in {folder.settings}; these differ")
    splits = choose_splits(data, recipe)

    import_keras_quietly()
    from kerasrdd.training import run

    with Progress("Training") as progress:
        best = run.train(splits, recipe, folder, started, progress)
    if as_json:
        print(json.dumps({"model": str(folder.model), **best}))
    else:
        print(f"The best model, from epoch {best['epoch']:g}, is {folder.model}")
