"""`kerasrdd evaluate`."""

import json
from pathlib import Path

import click

from kerasrdd.cli.console import Progress, json_option, scale_option
from kerasrdd.cli.model import open_predictor

DEFAULT_SPLITS = ("test", "val", "valid", "validation")


@click.command()
@click.argument("data", type=Path)
@click.option("--split", help="Default: test, or else val, or else every image.")
@click.option("--model", help="A preset's name or a .keras file.")
@click.option("--detections", type=Path, help="DOTA Task 1 result files, in place of a model.")
@scale_option
@json_option
def evaluate(
    data: Path,
    split: str | None,
    model: str | None,
    detections: Path | None,
    scale: float | None,
    as_json: bool,
) -> None:
    """Score a model, or result files, on a labelled dataset."""
    from kerasrdd import evaluation
    from kerasrdd.data.layout import Layout
    from kerasrdd.evaluation.voc import FIGURES

    if (model is None) == (detections is None):
        raise click.UsageError("Give either --model or --detections.")
    layout = Layout(data)
    split = split or layout.first_split(DEFAULT_SPLITS)
    dataset = layout.open(split)
    if detections is not None:
        result = evaluation.evaluate_results(detections, dataset)
    else:
        predictor = open_predictor(str(model))
        with Progress("Evaluating", len(dataset)) as progress:
            result = evaluation.evaluate(predictor, dataset, scale, progress.advance)
    if as_json:
        print(json.dumps({**result, "split": split, "images": len(dataset)}))
        return
    title = f"{split or 'all'}, {len(dataset)} images"
    rows = [*result["per_class"].items(), ("mean", result)]
    width = max(len(title), *(len(name) for name, _ in rows))
    print(title.ljust(width), *(f"{key:>11}" for key in FIGURES))
    for name, figures in rows:
        print(name.ljust(width), *(f"{figures[key]:11.4f}" for key in FIGURES))
