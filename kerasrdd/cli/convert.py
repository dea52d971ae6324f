"""`kerasrdd convert`."""

import json
from pathlib import Path

import click

from kerasrdd.cli.console import import_keras_quietly, json_option
from kerasrdd.errors import InputError


@click.command()
@click.argument("checkpoint", type=Path)
@click.argument("output", type=Path)
@click.option(
    "--anchor-order",
    required=True,
    type=click.Choice(["original", "newer"]),
    help="As the authors' README calls the file. The wrong one gives wrong boxes.",
)
@json_option
def convert(checkpoint: Path, output: Path, anchor_order: str, as_json: bool) -> None:
    """Turn one of the RDD authors' PyTorch checkpoints into a .keras model."""
    if output.suffix != ".keras" or output.resolve() == checkpoint.resolve():
        raise InputError(f"{output}: the output must be another file, ending in .keras")
    import_keras_quietly()
    from kerasrdd.models import convert_checkpoint

    model = convert_checkpoint(checkpoint, anchor_order)
    model.save(output)
    backbone = model.arguments["backbone"]
    if as_json:
        print(json.dumps({"model": str(output), "backbone": backbone, "classes": model.classes}))
    else:
        print(f"{output}: RDD on {backbone}, from {model.initialised_from}")
