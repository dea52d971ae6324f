"""Listing files, reading small ones within a limit, and writing any atomically."""

import json
import logging
import os
import shutil
import stat
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError

PathLike = str | os.PathLike[str]
MAX_TEXT_BYTES, MAX_JSON_BYTES = 256 * 2**20, 2 * 2**30
HIDDEN = (".", "__MACOSX")
SCRATCH = ".kerasrdd-scratch-"
REPLACE_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6)  # seconds between tries, for a reader to let go


def expand_home(path: PathLike) -> Path:
    """Expands a leading `~`. Unlike `Path.expanduser`, it takes `~draft.csv` for a file's name."""
    return Path(os.path.expanduser(path))


def ends_in_slash(path: PathLike) -> bool:
    return os.fspath(path).endswith(("/", os.sep))


def names_folder(path: PathLike) -> bool:
    """Whether an output is meant as a folder, such as `out`, `scale1.5` or `v1.final/`."""
    ending = Path(path).suffix.removeprefix(".")
    return not ending or ending.isdecimal() or ends_in_slash(path) or expand_home(path).is_dir()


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
    return file_status(path).st_size


def file_status(path: Path) -> os.stat_result:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{path}: no such file") from error
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: not a file")
    return status


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    if check_file(path) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MB")
    with open(path, "rb", buffering=0) as file:
        return file.readall()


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
    taken = {_identity(path): path for path in map(expand_home, outputs) if path.exists()}
    for path in map(expand_home, inputs) if taken else ():
        if path.exists() and (output := taken.get(_identity(path))):
            raise InputError(f"{output}: this would overwrite an input; choose another name")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path that replaces `path` once the block has ended without an error.

    The block may make it a folder, if `path` is new. If another program has locked `path`, the
    new file is left beside it with a warning, so that a long run neither ends nor loses it.
    """
    path = expand_home(path)
    spare = path.with_suffix(f".kerasrdd-new{path.suffix}")
    with scratch_beside(path) as scratch:
        yield scratch
        try:
            replace_file(scratch, path)
        except PermissionError:
            replace_file(scratch, spare)
            logging.getLogger("kerasrdd").warning(
                "%s is locked, perhaps by another program. Its new content is in %s.", path, spare
            )
        else:
            with suppress(OSError):
                spare.unlink()  # if there is one, it is now the older


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Yields a free path in the folder of `path`, with its ending, and removes it afterwards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{SCRATCH}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.unlink(missing_ok=True)


def replace_file(new: Path, path: Path) -> None:
    """Gives `path` the content of `new`, by renaming if it can.

    Windows renames nothing over a file that a program has open. Most readers soon let go, and most
    of the rest allow the file to be written in place.
    """
    for pause in REPLACE_PAUSES:
        with suppress(PermissionError):
            new.replace(path)
            return
        time.sleep(pause)
    shutil.copyfile(new, path)


@contextmanager
def exclusively(lock_file: Path, refusal: str) -> Iterator[None]:
    """Raises `refusal` if another process is in such a block. One that has died is not."""
    import filelock

    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(lock_file, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout as error:
        raise InputError(refusal) from error
    try:
        yield
    finally:
        with suppress(OSError):  # on Windows, releasing it removes it
            lock_file.unlink()
        lock.release()


def remove_scratch_files(folder: Path) -> None:
    for file in folder.glob(f"{SCRATCH}*"):
        file.unlink()


def write_atomically(path: PathLike, content: bytes | str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
