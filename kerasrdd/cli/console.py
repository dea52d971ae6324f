"""Progress and messages, on standard error, so that standard output carries results alone."""

import sys
from types import TracebackType
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace files that you made or edited.",
)
_scale_option = click.option(
    "--scale",
    type=float,
    multiple=True,
    help="Resize images by this factor; 1 is full size. Repeat it for several scales.",
)
boxes_option = click.option(
    "--boxes",
    type=click.Choice(["oriented", "upright"]),
    help="Read the labels as this kind of box. Default: as they look.",
)


def _parse_bands(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text == "all" and context.command.name == "train":  # a trained model's count is fixed
        return text
    try:
        return text and [int(band) for band in text.replace(",", " ").split()]
    except ValueError as error:
        raise click.BadParameter("give band numbers, such as 3,2,1.") from error


bands_option = click.option(
    "--bands",
    callback=_parse_bands,
    help="The bands to take, such as 3,2,1,4: red, green and blue first; or one, as grey. "
    "`train` also takes 'all'.",
)


def _parse_classes(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    names: dict[str, str] = {}
    for entry in filter(str.strip, text.split(",")):
        old, equals, new = (part.strip() for part in entry.partition("="))
        new = new if equals else old
        if not (old and new) or names.setdefault(old, new) != new:
            raise click.BadParameter(f"can't read {entry!r}; write it as ship,boat=ship.")
    if not names:
        raise click.BadParameter("name a class at least, as in ship,boat=ship.")
    return names


classes_option = click.option(
    "--classes",
    callback=_parse_classes,
    metavar="A,B=C",
    help="Keep only these of the dataset's classes, and rename those with an =.",
)


def search_options(command: Any) -> Any:
    """Adds `scale`, `bands`, `flips` and `full_precision`."""
    flips = click.option("--flips", is_flag=True, help="Search mirrored copies too.")
    full_precision = click.option(
        "--full-precision", is_flag=True, help="Run in float32, even where fewer bits are safe."
    )
    return _scale_option(bands_option(flips(full_precision(command))))


class Progress:
    """A progress bar, drawn only on a terminal."""

    def __init__(self, title: str, total: float = 1.0) -> None:
        self.bar: Any = None
        if sys.stderr.isatty():
            from rich import console, progress

            self.bar = progress.Progress(
                *progress.Progress.get_default_columns(),
                progress.TextColumn("{task.fields[status]}", markup=False),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            self.task = self.bar.add_task(title, total=total, status="")

    def __enter__(self) -> Progress:
        if self.bar:
            self.bar.start()
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        if self.bar:
            self.bar.stop()

    def advance(self) -> None:
        if self.bar:
            self.bar.advance(self.task)

    def show(self, done: float, status: str) -> None:
        if self.bar:
            self.bar.update(self.task, completed=done, status=status)

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)


def quiet_opencv() -> None:
    """We report bad files ourselves."""
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def import_keras_quietly() -> None:
    """TensorFlow's own notices would say that a GPU can't be used, so we say that ourselves."""
    from kerasrdd.models.gpu import unused_gpu_notice

    if notice := unused_gpu_notice():
        print(notice, file=sys.stderr, flush=True)
