"""`kerasrdd detect`."""

import contextlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

import click

from kerasrdd import presets
from kerasrdd.cli.console import Progress, json_option, search_options
from kerasrdd.cli.model import cache_entry, open_predictor

FORMATS = ("pictures", "json", "jsonl", "csv", "geojson", "coco", "yolo", "dota")


@click.command()
@click.argument("sources", nargs=-1, required=True, type=Path)
@click.option("--model", required=True, help="A preset's name or a .keras file.")
@click.option(
    "--output",
    type=Path,
    help="A folder, a picture (.jpg, .png) or results (.geojson, .csv, .json, .jsonl, .coco.json).",
)
@click.option("--format", "kind", type=click.Choice(FORMATS), help="Default: by --output's ending.")
@click.option("--threshold", type=float, help="The lowest score to report. Default: the model's.")
@search_options
@click.option("--resume", is_flag=True, help="Skip the images that --output has results for.")
@json_option
def detect(
    sources: tuple[Path, ...],
    model: str,
    output: Path | None,
    kind: str | None,
    resume: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find objects in images or scenes of any size, or in folders of them."""
    from kerasrdd.inference.folder_run import FolderRun, find_images, from_first_readable

    if output is None and (kind or resume):
        raise click.UsageError("--format and --resume need --output.")
    images, run = find_images(sources, output if resume else None), None
    if output is not None:
        stamps = [(file.name, file.stat().st_mtime) for file in presets.files_of(model)]
        run = FolderRun(images, output, kind, (stamps, sorted(options.items())), resume)
    todo, failures = run.todo if run else images, []
    entry, progress = cache_entry(model), Progress("Detecting", len(todo))
    if len(todo) < len(images):
        progress.say(f"Skipping {len(images) - len(todo)} image(s), done already")

    def skip(error: Exception) -> None:
        failures.append(error)
        progress.say(f"Error: {error}")
        progress.advance()

    if not entry.path.exists():  # loading takes seconds, which a bad file should not wait for
        todo = from_first_readable(todo, skip)
    results = (
        open_predictor(model, entry).stream(todo, **options, on_unreadable=skip) if todo else ()
    )
    with progress, run.writing() if run else contextlib.nullcontext():
        for found in results:
            if run:
                run.add(found)
            if as_json:
                print(json.dumps(found.to_dict()), flush=True)
            else:
                counts = ", ".join(f"{n} {name}" for name, n in Counter(found.names).most_common())
                print(f"{found.path}: {counts or 'nothing found'}", flush=True)
            progress.advance()
    if failures:
        raise SystemExit(1)
