"""Tells an output that we wrote from a user's own file, or from one that a user has corrected.

They look alike, so each output is stamped with a checksum of its name and content. The stamp is
an extended attribute, which clutters no folder. Where the system has none, it is a file in a
hidden folder beside the output. A lost stamp costs only a request for `--overwrite`.
"""

import contextlib
import os
import sys
from pathlib import Path

import xxhash

from kerasrdd.errors import InputError
from kerasrdd.files import list_files, replace_file, scratch_beside, write_atomically

ATTRIBUTE_PREFIX = "user.kerasrdd."
STAMP_FOLDER = ".kerasrdd"
CHUNK_BYTES = 2**20


def read_stamp(path: Path) -> str | None:
    """Returns the settings that we wrote `path` with, or None unless it is just as we left it."""
    if not path.exists():
        return None
    checksum = _checksum(path)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            return os.getxattr(path, ATTRIBUTE_PREFIX + checksum).decode()
    beside = path.parent / STAMP_FOLDER / checksum
    return beside.read_text("utf-8") if beside.exists() else None


def is_ours(path: Path) -> bool:
    return read_stamp(path) is not None


def check_replaceable(path: Path, overwrite: bool, even_if_empty: bool = False) -> None:
    """Raises if writing `path` would lose a user's work.

    An empty file, such as `tempfile` makes, holds none, unless its format gives that a meaning.
    """
    if overwrite or not path.exists() or (_is_empty(path) and not even_if_empty):
        return
    if not is_ours(path):
        raise InputError(
            f"{path}: was made or changed by other means; choose another output, "
            "or replace it with --overwrite (in Python, overwrite=True)"
        )


def write_stamped(path: Path, content: bytes | str, settings: str = "") -> None:
    """Writes an output atomically. `settings` stands for whatever its content depends on."""
    with scratch_beside(path) as scratch:
        # A file's name that is not valid UTF-8 is written as the bytes that it was.
        data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        scratch.write_bytes(data)
        put_in_place(scratch, path, settings)


def put_in_place(draft: Path, path: Path, settings: str = "") -> None:
    """Stamps a file or folder, and moves it to `path`. A folder there must be moved away first."""
    checksum = _checksum(draft, path.name)
    outdated = _stamp_file(path)
    beside = path.parent / STAMP_FOLDER / checksum
    if not _set_attribute(draft, checksum, settings):
        write_atomically(beside, settings)
    replace_file(draft, path)
    if outdated and outdated != beside:
        outdated.unlink(missing_ok=True)


def remove_stamped(path: Path) -> None:
    stamp = _stamp_file(path)
    path.unlink()
    if stamp:
        stamp.unlink(missing_ok=True)


def _set_attribute(path: Path, checksum: str, settings: str) -> bool:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.setxattr(path, ATTRIBUTE_PREFIX + checksum, settings.encode())
            return True
    return False


def _stamp_file(path: Path) -> Path | None:
    """Returns where the stamp of `path` would be, if its folder keeps stamps as files."""
    folder = path.parent / STAMP_FOLDER
    return folder / _checksum(path) if path.exists() and folder.is_dir() else None


def _checksum(path: Path, name: str | None = None) -> str:
    """Covers the name, so that an output that a user has renamed is theirs."""
    checksum = xxhash.xxh3_128(os.fsencode(name or path.name))
    for file in list_files(path, ("",)) if path.is_dir() else [path]:
        checksum.update(os.fsencode(file.relative_to(path).as_posix()) + b"\0")
        with file.open("rb") as stream:
            while chunk := stream.read(CHUNK_BYTES):
                checksum.update(chunk)
    return checksum.hexdigest()


def _is_empty(path: Path) -> bool:
    return not any(path.iterdir()) if path.is_dir() else not path.stat().st_size
