"""The `kerasrdd` command: argument parsing and printing only.

Each command imports what it needs as it runs, so that `--help` and a cached `detect` start fast.
"""

import io
import sys
import time
from typing import Any

import click

from kerasrdd import __version__
from kerasrdd.cli.convert import convert
from kerasrdd.cli.demo import demo
from kerasrdd.cli.detect import detect
from kerasrdd.cli.evaluate import evaluate
from kerasrdd.cli.export import export
from kerasrdd.cli.inspect import inspect
from kerasrdd.cli.presets import presets
from kerasrdd.cli.train import train
from kerasrdd.errors import InputError


class _Commands(click.Group):
    """Reports a user's mistake in a line, not a traceback."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Redirected output on Windows has a local encoding, which lacks most of the world's names.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.obj = time.monotonic()  # when the command started
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except click.UsageError as error:
            raise click.UsageError(
                f"{' '.join(error.format_message().split())} See --help."
            ) from error
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    commands=[demo, presets, detect, inspect, train, evaluate, export, convert],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Find objects in aerial images, as oriented boxes."""
