"""`kerasrdd evaluate`."""

import json
from pathlib import Path
from typing import Any

import click

from kerasrdd.cli.console import (
    Progress,
    boxes_option,
    classes_option,
    json_option,
    overwrite_option,
    search_options,
)
from kerasrdd.cli.model import open_predictor
from kerasrdd.errors import InputError

DEFAULT_SPLITS = ("test", "val", "valid", "validation")


@click.command()
@click.argument("data", type=Path)
@click.option("--split", help="Default: test, or else val, or else every image.")
@click.option("--model", help="A preset, a .keras file, a folder or hf://user/name.")
@click.option(
    "--detections", type=Path, help="Result files, such as DOTA's or COCO's, in place of a model."
)
@click.option("--output", type=Path, help="A new .json file for the model's COCO results.")
@click.option("--report", type=Path, help="A folder for report.html, a page on the mistakes.")
@click.option(
    "--threshold",
    type=float,
    help="For precision, recall and the report. Default: the model's; 0 for result files.",
)
@click.option("--format", "label_format", help="The labels to read, if there are several kinds.")
@classes_option
@boxes_option
@search_options
@overwrite_option
@json_option
def evaluate(
    data: Path,
    split: str | None,
    model: str | None,
    detections: Path | None,
    output: Path | None,
    report: Path | None,
    label_format: str | None,
    classes: dict[str, str] | None,
    boxes: Any,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score a model, or result files, on a labelled dataset."""
    from kerasrdd.data.layouts import find_layout
    from kerasrdd.evaluation import coco, scoring
    from kerasrdd.evaluation.report import report_file
    from kerasrdd.options import SearchOptions

    if (model is None) == (detections is None):
        raise click.UsageError("Give either --model or --detections.")
    page = None if report is None else report_file(report, overwrite)
    layout = find_layout(data, label_format)
    split = split or layout.first_split(DEFAULT_SPLITS)
    dataset = layout.open(split, boxes)
    if classes is not None:
        dataset = dataset.renamed(classes, keep_others=False)
    if output is not None:
        coco.truth_of(dataset, output)
        if detections or output.exists() or output.suffix != ".json":
            raise InputError(f"{output}: --output takes a new .json file, for a --model's results")
    search = SearchOptions(**options)
    if detections is not None:
        results = scoring.results_in(detections, dataset)
        record = None
        threshold = search.threshold or 0.0
    else:
        predictor = open_predictor(str(model))
        record = search.applied_to(predictor.record)
        threshold = record.threshold
        with Progress("Evaluating", len(dataset)) as progress:
            results = scoring.results_of(predictor, dataset, search, progress.advance)
        dataset = dataset.suited_to(predictor.anchors)
        if output is not None:
            coco.write_results(output, results, scoring.spelt_as(dataset, results.classes))
    title = f"{model or detections} on {data.resolve().name}, {split or 'all'}"
    figures = scoring.score(results, dataset, threshold, page, title, record)
    if as_json:
        print(json.dumps({**figures, "split": split, "images": len(dataset)}))
        return
    _print_table(f"{split or 'all'}, {len(dataset)} images", figures)
    if page is not None:
        print(f"The report is {page}")


def _print_table(title: str, figures: dict[str, Any]) -> None:
    from kerasrdd.evaluation.assessment import COLUMNS, cells_of

    rows = [*figures["per_class"].items(), ("all", figures)]
    lines = [(title, COLUMNS), *((name, cells_of(row, digits=4)) for name, row in rows)]
    width = max(len(name) for name, _ in lines)
    for name, cells in lines:
        print(name.ljust(width), *(cell.rjust(10) for cell in cells))
    print(f"Precision and recall are of the boxes that score above {figures['threshold']:g}.")
    if "coco" in figures:
        print("COCO:", ", ".join(f"{key} {value:.4f}" for key, value in figures["coco"].items()))
