"""`kerasrdd train`."""

import json
import os
import platform
import sys
from pathlib import Path
from typing import Any

import click

from kerasrdd.cli.console import (
    Progress,
    bands_option,
    boxes_option,
    classes_option,
    import_keras_quietly,
    json_option,
    quiet_opencv,
)


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--output", required=True, type=Path, help="The run's folder; gets model.keras.")
@click.option(
    "--model",
    help="An architecture, a preset, a .keras file, a folder or hf://user/name. "
    "Default: a preset that suits.",
)
@click.option("--split", help="The images to train on. Default: train.")
@click.option("--val-split", help="Default: val, or else a tenth is held out. 'none' uses none.")
@click.option("--epochs", type=int, help="Default: 60, or more for a small dataset.")
@click.option("--steps", type=int, help="In place of --epochs.")
@click.option("--minutes", type=float, help="Bounds the whole command, in place of --epochs.")
@click.option("--batch-size", type=int, help="Default: 8, or more on a GPU.")
@click.option("--seed", type=int, help="Default: 0.")
@click.option("--recipe", "recipe_name", help="A recipe's name, or a TOML file of settings.")
@click.option("--resume", is_flag=True, help="Go on with the run in --output.")
@click.option("--format", help="The labels to read, if there are several kinds.")
@classes_option
@boxes_option
@bands_option
@json_option
@click.pass_obj
def train(
    started: float,
    data: tuple[Path, ...],
    output: Path,
    recipe_name: str | None,
    resume: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train an architecture, or fine-tune a trained model, on one or more labelled datasets."""
    from kerasrdd.training.job import prepared

    quiet_opencv()
    with prepared(data, output, None, recipe_name, resume, options) as job:
        _choose_kernels(job.recipe.batch_size)
        import_keras_quietly()
        from kerasrdd.training import run

        with Progress("Training") as progress:
            best = run.train(job, started, progress)
    if as_json:
        print(json.dumps({"model": str(job.folder.model), **best}))
    else:
        print(f"The best model, from epoch {best['epoch']:g}, is {job.folder.model}")
        print(f"Its report is {job.folder.report}")


def _choose_kernels(batch_size: int | None) -> None:
    """TensorFlow leaves oneDNN off without AVX-512, though it trains faster there too.

    A lone image then takes a convolution that is hundreds of times slower, so nothing else asks
    for it: not the other commands, and not a user's process.
    """
    if batch_size != 1 and (sys.platform, platform.machine()) == ("linux", "x86_64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
