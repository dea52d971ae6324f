"""Looks for the files that may lie beside an image."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

ENDINGS = ("w", ".wld", ".prj", ".aux.xml")  # of every sidecar's name, in lower case

_has_sidecars: ContextVar[Callable[[str], bool] | None] = ContextVar("sidecars", default=None)


@contextmanager
def listing_folders_once() -> Iterator[None]:
    """For opening many images: most folders hold no sidecar, which one listing shows."""
    token = _has_sidecars.set(cache(_holds_any))
    try:
        yield
    finally:
        _has_sidecars.reset(token)


def may_have_sidecars(image: Path) -> bool:
    has_sidecars = _has_sidecars.get()
    return has_sidecars is None or has_sidecars(os.path.dirname(image))


def beside(image: Path, suffixes: tuple[str, ...]) -> Path | None:
    """Returns the first file that has one of these suffixes, in place of the image's own."""
    stem, _ = os.path.splitext(image)
    names = (stem + spelt for suffix in suffixes for spelt in (suffix, suffix.upper()))
    return next((Path(name) for name in names if os.path.isfile(name)), None)


def _holds_any(folder: str) -> bool:
    try:
        return any(name.lower().endswith(ENDINGS) for name in os.listdir(folder or "."))
    except OSError:  # its files may still be readable
        return True
