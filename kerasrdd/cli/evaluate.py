"""`kerasrdd evaluate`."""

import json
from pathlib import Path
from typing import Any

import click

from kerasrdd.cli.console import Progress, boxes_option, classes_option, json_option, search_options
from kerasrdd.cli.model import open_predictor
from kerasrdd.errors import InputError

DEFAULT_SPLITS = ("test", "val", "valid", "validation")


@click.command()
@click.argument("data", type=Path)
@click.option("--split", help="Default: test, or else val, or else every image.")
@click.option("--model", help="A preset's name or a .keras file.")
@click.option(
    "--detections", type=Path, help="Result files, such as DOTA's or COCO's, in place of a model."
)
@click.option("--output", type=Path, help="A new .json file for the model's COCO results.")
@classes_option
@boxes_option
@search_options
@json_option
def evaluate(
    data: Path,
    split: str | None,
    model: str | None,
    detections: Path | None,
    output: Path | None,
    classes: dict[str, str] | None,
    boxes: Any,
    as_json: bool,
    **options: Any,
) -> None:
    """Score a model, or result files, on a labelled dataset."""
    from kerasrdd.data.layouts import find_layout
    from kerasrdd.evaluation import coco, scoring
    from kerasrdd.options import SearchOptions

    if (model is None) == (detections is None):
        raise click.UsageError("Give either --model or --detections.")
    layout = find_layout(data)
    split = split or layout.first_split(DEFAULT_SPLITS)
    dataset = layout.open(split, boxes)
    if classes is not None:
        dataset = dataset.renamed(classes, keep_others=False)
    if output is not None:
        coco.truth_of(dataset, output)
        if detections or output.exists() or output.suffix != ".json":
            raise InputError(f"{output}: --output takes a new .json file, for a --model's results")
    if detections is not None:
        figures = scoring.evaluate_results(detections, dataset)
    else:
        predictor = open_predictor(str(model))
        with Progress("Evaluating", len(dataset)) as progress:
            results = scoring.results_of(
                predictor, dataset, SearchOptions(**options), progress.advance
            )
        dataset = dataset.suited_to(predictor.anchors)
        if output is not None:
            coco.write_results(output, results, scoring.spelt_as(dataset, results.classes))
        figures = scoring.score(results, dataset)
    if as_json:
        print(json.dumps({**figures, "split": split, "images": len(dataset)}))
    else:
        _print_table(f"{split or 'all'}, {len(dataset)} images", figures)


def _print_table(title: str, figures: dict[str, Any]) -> None:
    from kerasrdd.evaluation.voc import FIGURES

    rows = [*figures["per_class"].items(), ("mean", figures)]
    width = max(len(title), *(len(name) for name, _ in rows))
    print(title.ljust(width), *(f"{key:>11}" for key in FIGURES))
    for name, row in rows:
        print(name.ljust(width), *(f"{row[key]:11.4f}" for key in FIGURES))
    if "coco" in figures:
        print("COCO:", ", ".join(f"{key} {value:.4f}" for key, value in figures["coco"].items()))
