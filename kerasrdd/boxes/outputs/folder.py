"""Writes a folder of label files, and never over ones that someone made or corrected.

Those look just like ours, so the folder keeps a list of checksums of what we wrote.
"""

from pathlib import Path

import xxhash

from kerasrdd.errors import InputError
from kerasrdd.files import list_files, write_atomically

MANIFEST = ".kerasrdd-written"


def check_folder(folder: Path) -> dict[str, str]:
    """Returns the checksum of each label file in the folder, or raises if one is not ours."""
    manifest = folder / MANIFEST
    ours = set(manifest.read_bytes().decode(errors="replace").split()) if manifest.exists() else ()
    found = {}
    for file in list_files(folder, (".txt", ".yaml")):
        name = file.relative_to(folder).as_posix()
        found[name] = _checksum(name, file.read_bytes())
        if found[name] not in ours:
            raise InputError(f"{file}: was made or changed by other means; name another folder")
    return found


def write_folder(folder: Path, files: dict[str, str]) -> None:
    """Replaces what we wrote before with `files`, given by their paths within the folder."""
    before = check_folder(folder)
    checksums = [_checksum(name, content.encode()) for name, content in files.items()]
    write_atomically(folder / MANIFEST, "\n".join([*before.values(), *checksums]))
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in before.keys() - files.keys():
        (folder / name).unlink()


def _checksum(name: str, content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(name.encode(errors="replace") + b"\0" + content)
