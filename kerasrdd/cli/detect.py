"""`kerasrdd detect`."""

from collections import deque
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kerasrdd import presets
from kerasrdd.cli.console import Progress, json_option, overwrite_option, search_options
from kerasrdd.cli.model import open_predictor

if TYPE_CHECKING:
    from kerasrdd.cli.detect_report import Report
    from kerasrdd.inference.folder_run import FolderRun
    from kerasrdd.inference.predictor import Predictor
    from kerasrdd.options import SearchOptions


class _NothingReadable(Exception):
    """Every source has been reported as bad, so the model need not be loaded."""


def _parse_names(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def _parse_area(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        return Path(text)


@click.command()
@click.argument("sources", nargs=-1, required=True, type=Path)
@click.option(
    "--model",
    help=f"A preset, a .keras file, a folder or hf://user/name. Default: {presets.DEFAULT}.",
)
@click.option(
    "--output",
    metavar="PATH",  # as text, which keeps a closing slash
    help="A folder, a picture (.jpg, .png), a video (.mp4), a layer (.gpkg, .shp, .geojson) "
    "or rows (.csv, .json, .jsonl, .coco.json).",
)
@click.option(
    "--format",
    "kind",
    metavar="NAME",
    help="pictures, or a format such as yolo, dota or cvat. Default: by --output's ending.",
)
@click.option("--threshold", type=float, help="The lowest score to report. Default: the model's.")
@search_options
@click.option("--classes", callback=_parse_names, metavar="A,B", help="Report only these classes.")
@click.option(
    "--area",
    callback=_parse_area,
    metavar="FILE",
    help="Search only in a layer's polygons, or in pixels LEFT,TOP,RIGHT,BOTTOM.",
)
@click.option("--track", is_flag=True, help="Give each object an id that it keeps through a video.")
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Search on a Dask cluster, whose workers see the same paths.",
)
@click.option("--resume", is_flag=True, help="Skip the images that --output has results for.")
@overwrite_option
@json_option
def detect(
    sources: tuple[Path, ...],
    model: str | None,
    output: str | None,
    kind: str | None,
    resume: bool,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find objects in images or scenes of any size, in folders of them, or in videos."""
    from kerasrdd.cli.detect_report import Report
    from kerasrdd.imagery.video import is_video
    from kerasrdd.inference.folder_run import folder_run, settings_of
    from kerasrdd.inference.notices import chosen_model_notice
    from kerasrdd.inference.sources import find_images
    from kerasrdd.options import SearchOptions

    if output is None and (kind or resume):
        raise click.UsageError("--format and --resume need --output.")
    images = find_images(sources, output)
    if resume and options["track"] and not all(map(is_video, images)):
        raise click.UsageError(
            "--track can't --resume through images, whose ids would start again."
        )
    if options["area"] is not None:
        options["area"] = _checked_area(options["area"], images, output)
    report = Report(as_json, None if model else chosen_model_notice(presets.DEFAULT))
    model = model or presets.DEFAULT
    counts = None
    if output is None:
        _search(images, model, SearchOptions(**options), report, None)
    else:
        settings = settings_of(presets.files_of(model), options)
        run = folder_run(images, output, kind, settings, resume=resume, overwrite=overwrite)
        with run.writing() as todo:
            if len(todo) < len(images):
                click.echo(f"Skipping {len(images) - len(todo)} image(s), done already", err=True)
            _search(todo, model, SearchOptions(**options), report, run)
        counts = run.counts
    if len(images) > 1 and (counts or report.counts):
        report.total(counts or report.counts)
    if report.failures:
        raise SystemExit(1)


def _checked_area(given: Path | list[float], images: list[Path], output: str | None) -> Any:
    from kerasrdd.files import check_not_input, expand_home
    from kerasrdd.inference.area import read_area
    from kerasrdd.inference.sources import check_any_touches

    if output and isinstance(given, Path):
        check_not_input([expand_home(output)], [given])
    area = read_area(given)
    check_any_touches(images, area)
    return area


def _search(
    images: list[Path],
    model: str,
    options: "SearchOptions",
    report: "Report",
    run: "FolderRun | None",
) -> None:
    """Keeps and prints each result, and reports the files that can't be read."""
    from kerasrdd.imagery.video import is_video
    from kerasrdd.inference.notices import nothing_found_advice
    from kerasrdd.inference.sources import count_frames, from_first_readable

    def check_inputs() -> None:
        nonlocal images
        images = from_first_readable(images, report.skip)
        if not images:
            raise _NothingReadable

    if not images:
        return
    try:
        predictor = open_predictor(model, check_inputs)
    except _NothingReadable:
        return
    report.has_area = options.area is not None
    report.shows_scales = predictor.record.finds_scale and not options.scale
    report.progress = Progress("Detecting", sum(map(count_frames, images)))
    with report.progress:
        for are_videos, files in groupby(images, is_video):
            search = _search_videos if are_videos else _search_images
            search(list(files), predictor, options, report, run)
    if report.counts and not any(report.counts):
        click.echo(nothing_found_advice(predictor.record, options, model, flags=True), err=True)


def _search_images(
    images: list[Path],
    predictor: "Predictor",
    options: "SearchOptions",
    report: "Report",
    run: "FolderRun | None",
) -> None:
    for found in predictor.search(images, options, report.skip):
        if run:
            run.add(found)
        report.image(found)


def _search_videos(
    videos: list[Path],
    predictor: "Predictor",
    options: "SearchOptions",
    report: "Report",
    run: "FolderRun | None",
) -> None:
    from kerasrdd.errors import InputError, SearchError

    for video in videos:
        frames = report.frames(predictor.search([video], options))
        try:
            if run:
                run.add_video(video, frames)
            else:
                deque(frames, maxlen=0)
        except SearchError:
            raise
        except InputError as error:
            report.skip(error)
