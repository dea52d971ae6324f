"""`kerasrdd detect`."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kerasrdd import presets
from kerasrdd.cli.console import Progress, json_option, overwrite_option, search_options
from kerasrdd.cli.model import cache_entry, open_predictor

if TYPE_CHECKING:
    from kerasrdd.detections import Detections


@click.command()
@click.argument("sources", nargs=-1, required=True, type=Path)
@click.option("--model", required=True, help="A preset's name or a .keras file.")
@click.option(
    "--output",
    metavar="PATH",  # as text, which keeps a closing slash
    help="A folder, a picture (.jpg, .png) or results (.geojson, .csv, .json, .jsonl, .coco.json).",
)
@click.option(
    "--format",
    "kind",
    metavar="NAME",
    help="pictures, or a format such as yolo, dota or cvat. Default: by --output's ending.",
)
@click.option("--threshold", type=float, help="The lowest score to report. Default: the model's.")
@search_options
@click.option("--resume", is_flag=True, help="Skip the images that --output has results for.")
@overwrite_option
@json_option
def detect(
    sources: tuple[Path, ...],
    model: str,
    output: str | None,
    kind: str | None,
    resume: bool,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find objects in images or scenes of any size, or in folders of them."""
    from kerasrdd.inference.folder_run import folder_run, settings_of
    from kerasrdd.inference.sources import find_images

    if output is None and (kind or resume):
        raise click.UsageError("--format and --resume need --output.")
    images = find_images(sources, output)
    if output is None:
        failures = _search(images, model, options, as_json)
    else:
        settings = settings_of(presets.files_of(model), options)
        run = folder_run(images, output, kind, settings, resume=resume, overwrite=overwrite)
        with run.writing() as todo:
            if len(todo) < len(images):
                click.echo(f"Skipping {len(images) - len(todo)} image(s), done already", err=True)
            failures = _search(todo, model, options, as_json, run.add)
    if failures:
        raise SystemExit(1)


def _search(
    images: list[Path],
    model: str,
    options: dict[str, Any],
    as_json: bool,
    keep: "Callable[[Detections], None] | None" = None,
) -> list[Exception]:
    """Keeps and prints each image's result. Returns the errors of those that can't be read."""
    from kerasrdd.inference.sources import from_first_readable
    from kerasrdd.options import SearchOptions

    failures: list[Exception] = []
    entry = cache_entry(model)
    progress = Progress("Detecting", len(images))

    def skip(error: Exception) -> None:
        failures.append(error)
        progress.say(f"Error: {error}")
        progress.advance()

    if not entry.path.exists():  # loading takes seconds, which a bad file should not wait for
        images = from_first_readable(images, skip)
    if not images:
        return failures
    results = open_predictor(model, entry).search(images, SearchOptions(**options), skip)
    with progress:
        for found in results:
            if keep:
                keep(found)
            print(json.dumps(found.to_dict()) if as_json else _summary(found), flush=True)
            progress.advance()
    return failures


def _summary(found: "Detections") -> str:
    counts = ", ".join(f"{count} {name}" for name, count in Counter(found.names).most_common())
    return f"{found.path}: {counts or 'nothing found'}"
