"""`kerasrdd detect`."""

import json
from collections import Counter
from pathlib import Path

import click

from kerasrdd.cli.console import Progress, json_option, scale_option
from kerasrdd.cli.model import open_predictor


@click.command()
@click.argument("sources", nargs=-1, required=True, type=Path)
@click.option("--model", required=True, help="A preset's name or a .keras file.")
@click.option(
    "--output",
    type=Path,
    help="A folder for pictures, a picture (.jpg, .png) or a result file (.json, .jsonl, .csv).",
)
@click.option("--threshold", type=float, help="The lowest score to report. Default: the model's.")
@scale_option
@json_option
def detect(
    sources: tuple[Path, ...],
    model: str,
    output: Path | None,
    threshold: float | None,
    scale: tuple[float, ...],
    as_json: bool,
) -> None:
    """Find objects in image files, or in folders of them."""
    from kerasrdd.boxes.writers import save_detections
    from kerasrdd.inference.sources import find_images, plan_outputs

    images = find_images(sources)
    pictures = plan_outputs(images, output) if output else None
    predictor, results = open_predictor(model), []
    with Progress("Detecting", len(images)) as progress:

        def skip(error: Exception) -> None:
            progress.say(f"Error: {error}")
            progress.advance()

        for found in predictor.stream(images, threshold, scale, skip):
            if as_json:
                print(json.dumps(found.to_dict()), flush=True)
            else:
                counts = ", ".join(f"{n} {name}" for name, n in Counter(found.names).most_common())
                print(f"{found.path}: {counts or 'nothing found'}")
            if pictures and found.path:
                found.save(pictures[found.path])
            results.append(found)
            progress.advance()
    if output and results and not pictures:
        save_detections(results, output)
    if len(results) < len(images):
        raise SystemExit(1)
