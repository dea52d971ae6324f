"""Listing files, reading small ones within a limit, and writing any atomically."""

import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError

PathLike = str | os.PathLike[str]
MAX_TEXT_BYTES, MAX_JSON_BYTES = 256 * 2**20, 2 * 2**30
HIDDEN = (".", "__MACOSX")
SCRATCH = ".kerasrdd-scratch-"


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yields each folder in and below `root` with its files' names, sorted, without hidden ones.

    Links to folders are followed, except those that lead back up.
    """
    for parent, folders, names in os.walk(root, followlinks=True):
        here = Path(parent)
        folders[:] = sorted(
            name for name in folders if not name.startswith(HIDDEN) and not _leads_back(here / name)
        )
        yield here, sorted(name for name in names if not name.startswith(HIDDEN))


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(
        above.resolve().is_relative_to(folder.resolve()) for above in folder.parents
    )


def list_files(root: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Returns the files of these kinds in and below `root`."""
    found = walk(root)
    return [at / name for at, names in found for name in names if name.lower().endswith(suffixes)]


def check_file(path: Path) -> int:
    """Returns a file's size in bytes."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{path}: no such file") from error
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: not a file")
    return status.st_size


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    if check_file(path) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MB")
    return path.read_bytes()


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_json(path: Path) -> Any:
    content = read_bytes(path, MAX_JSON_BYTES)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """Returns a text file's non-blank lines, stripped, with their numbers."""
    lines = enumerate(read_text(path).splitlines(), start=1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def check_not_input(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raises if an output is one of the inputs, under any name."""
    taken = {_identity(path): path for path in outputs if path.exists()}
    for path in inputs if taken else ():
        if path.exists() and (output := taken.get(_identity(path))):
            raise InputError(f"{output}: this would overwrite an input; choose another name")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path that replaces `path` once the block has ended without an error.

    The block may make it a folder, if `path` is new.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{SCRATCH}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.unlink(missing_ok=True)


def remove_scratch_files(folder: Path) -> None:
    for file in folder.glob(f"{SCRATCH}*"):
        file.unlink()


def write_atomically(path: PathLike, content: bytes | str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
