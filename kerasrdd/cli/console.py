"""Progress and messages, on standard error, so that standard output carries results alone."""

import importlib
import os
import sys
from types import TracebackType
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
scale_option = click.option(
    "--scale",
    type=float,
    multiple=True,
    help="Resize images by this factor; 1 is full size. Repeat it for several scales.",
)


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

    def __enter__(self) -> "Progress":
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


def import_keras_quietly() -> None:
    """TensorFlow's C++ writes notices as it loads, whatever its log level."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("kerasrdd.models.engine").has_accelerator()
    finally:
        os.dup2(saved, 2)
        os.close(saved)
