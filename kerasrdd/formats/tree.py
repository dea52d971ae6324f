"""One listing of a dataset's folder, which every layout searches."""

from collections.abc import Iterable
from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.files import check_file, walk

MAX_DEPTH = 3  # how far below the given folder the labels may lie
MAX_FILES = 20_000_000
HEAD_BYTES = 4096


class Tree:
    def __init__(self, root: Path) -> None:
        self.root, self.names, count = root, {}, 0
        for folder, names in walk(root):
            self.names[folder] = names
            if (count := count + len(names) + 1) > MAX_FILES:
                raise InputError(f"{root}: over the limit of {MAX_FILES:,} files")

    def folders(self, depth: int = MAX_DEPTH) -> list[Path]:
        """Returns the root, and the folders down to `depth` below it."""
        return [at for at in self.names if len(at.parts) - len(self.root.parts) <= depth]

    def files_in(self, folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
        names = self.names.get(folder, ())
        return [folder / name for name in names if name.lower().endswith(suffixes)]

    def files_below(self, folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
        depth = len(folder.parts)
        below = (at for at in self.names if at.parts[:depth] == folder.parts)
        return [file for at in below for file in self.files_in(at, suffixes)]

    def files_near(self, suffixes: tuple[str, ...], depth: int) -> list[Path]:
        return [file for at in self.folders(depth) for file in self.files_in(at, suffixes)]


def head(path: Path) -> bytes:
    """Returns a file's start, to tell its format by; without the zeros of wide encodings."""
    check_file(path)
    with path.open("rb") as file:
        return file.read(HEAD_BYTES).replace(b"\0", b"")


def by_stem(files: Iterable[Path]) -> dict[str, Path]:
    index: dict[str, Path] = {}
    for file in files:
        if index.setdefault(file.stem, file) is not file:
            raise InputError(f"{file}: has the same name as {index[file.stem]}; rename one")
    return index
