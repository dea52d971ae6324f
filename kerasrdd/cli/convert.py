"""`kerasrdd convert`."""

import json
from pathlib import Path
from typing import Any

import click

from kerasrdd.cli.console import (
    boxes_option,
    classes_option,
    import_keras_quietly,
    json_option,
    quiet_opencv,
)
from kerasrdd.errors import InputError

MOST_PROBLEMS_SHOWN = 10


@click.command()
@click.argument("source", type=Path)
@click.argument("output", type=Path)
@click.option("--format", "label_format", help="The label format to write, such as cvat or yolo.")
@click.option("--from", "source_format", help="The labels to read, if the dataset has several.")
@click.option("--split", help="Default: every image.")
@classes_option
@boxes_option
@click.option(
    "--anchor-order",
    type=click.Choice(["original", "newer"]),
    help="For a checkpoint, as the authors' README calls it. The wrong one gives wrong boxes.",
)
@json_option
def convert(
    source: Path, output: Path, anchor_order: str | None, as_json: bool, **options: Any
) -> None:
    """Write a dataset in another label format, or an RDD checkpoint as a .keras model.

    With --format, SOURCE is a dataset and OUTPUT a new folder. With --anchor-order, SOURCE is one
    of the RDD authors' PyTorch checkpoints.
    """
    if anchor_order and not any(options.values()):
        report, text = _convert_checkpoint(source, output, anchor_order)
    elif options["label_format"] and not anchor_order:
        report, text = _convert_dataset(source, output, **options)
    else:
        raise click.UsageError("Give --format for a dataset, or --anchor-order for a checkpoint.")
    print(json.dumps(report) if as_json else text)


def _convert_dataset(
    data: Path,
    output: Path,
    label_format: str,
    source_format: str | None,
    split: str | None,
    classes: dict[str, str] | None,
    boxes: str | None,
) -> tuple[dict[str, Any], str]:
    from kerasrdd.data import open_dataset
    from kerasrdd.data.saving import save_dataset
    from kerasrdd.formats.saving import check_new_folder, writable_format

    quiet_opencv()
    written = writable_format(label_format).name
    check_new_folder(output.expanduser())
    if data.is_dir() and output.resolve().is_relative_to(data.resolve()):
        raise InputError(f"{output}: would become a part of the dataset; name a folder outside it")
    dataset = open_dataset(data, split, boxes, format=source_format)
    if classes:
        dataset = dataset.renamed(classes, keep_others=False)
    losses = save_dataset(dataset, output, written)
    objects = sum(len(sample.labels) for sample in dataset)
    report = {
        "output": str(output),
        "format": written,
        "images": len(dataset),
        "objects": objects,
        "classes": dataset.classes,
        "losses": losses,
        "problems": dataset.problems,
    }
    lines = [f"{output}: {len(dataset)} images and {objects} objects, as {written}", *losses]
    lines += dataset.problems[:MOST_PROBLEMS_SHOWN]
    if len(dataset.problems) > MOST_PROBLEMS_SHOWN:
        lines.append("kerasrdd inspect lists the other problems")
    return report, "\n".join(lines)


def _convert_checkpoint(
    checkpoint: Path, output: Path, anchor_order: str
) -> tuple[dict[str, Any], str]:
    if output.suffix != ".keras" or output.resolve() == checkpoint.resolve():
        raise InputError(f"{output}: the output must be another file, ending in .keras")
    import_keras_quietly()
    from kerasrdd.models import convert_checkpoint

    model = convert_checkpoint(checkpoint, anchor_order)
    model.save(output)
    backbone = model.arguments["backbone"]
    report = {"model": str(output), "backbone": backbone, "classes": model.classes}
    return report, f"{output}: RDD on {backbone}, from {model.initialised_from}"
