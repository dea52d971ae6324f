"""One listing of a dataset's folder, which every format searches."""

import mmap
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.files import check_file, walk
from kerasrdd.imagery.images import IMAGE_SUFFIXES

MAX_FILES = 20_000_000
HEAD_BYTES = 4096


class Tree:
    """The files in and below `root`, which is listed when it is first asked about.

    Attributes:
        named: What the user named: `root`, or a file or a folder of labels within it.
    """

    def __init__(self, root: Path, named: Path | None = None) -> None:
        self.root = root
        self.named = named or root

    @cached_property
    def names(self) -> dict[Path, list[str]]:
        """Each folder's files."""
        listing, count = {}, 0
        for folder, names in walk(self.root):
            listing[folder] = names
            count += len(names) + 1
            if count > MAX_FILES:
                raise InputError(f"{self.root}: over the limit of {MAX_FILES:,} files")
        return listing

    @cached_property
    def images(self) -> dict[Path, dict[str, list[str]]]:
        """For each folder that has images, their names by their stems."""
        index: dict[Path, dict[str, list[str]]] = {}
        for folder, names in self.names.items():
            by_stem: dict[str, list[str]] = {}
            for name in names:
                if name.lower().endswith(IMAGE_SUFFIXES):
                    by_stem.setdefault(stem_of(name), []).append(name)
            if by_stem:
                index[folder] = by_stem
        return index

    @cached_property
    def image_stems(self) -> set[str]:
        return {stem for by_stem in self.images.values() for stem in by_stem}

    def image_folders(self, folder: Path) -> list[Path]:
        """Returns the folders with images, in and below `folder`."""
        return self._image_folders.get(folder, [])

    @cached_property
    def _image_folders(self) -> dict[Path, list[Path]]:
        below = defaultdict(list)
        for folder in self.images:
            for above in (folder, *folder.parents):
                below[above].append(folder)
        return below

    def images_in(self, folder: Path) -> list[Path]:
        return [folder / name for names in self.images.get(folder, {}).values() for name in names]

    def files(self, suffixes: tuple[str, ...]) -> list[Path]:
        return [
            folder / name
            for folder, names in self.names.items()
            for name in names
            if name.lower().endswith(suffixes)
        ]


def stem_of(name: str) -> str:
    """Like `Path.stem` for a name with a suffix, at a tenth of the cost."""
    return name.rpartition(".")[0]


def shared_depth(path: Path, other: Path) -> int:
    """Returns how many names two paths start with in common."""
    pairs = list(zip(path.parts, other.parts, strict=False))
    return next((depth for depth, (a, b) in enumerate(pairs) if a != b), len(pairs))


def head(path: Path) -> bytes:
    """Returns a file's start, to tell its format by.

    Byte-order marks, leading space and the zeros of wide encodings are left out, and every line
    ends in a line feed.
    """
    check_file(path)
    with path.open("rb") as file:
        start = file.read(HEAD_BYTES)
    return start.replace(b"\0", b"").replace(b"\r", b"\n").lstrip(b"\xef\xbb\xbf\xff\xfe \t\n")


def mentions(path: Path, *texts: bytes) -> bool:
    """Whether a file holds all of these anywhere, without reading it into memory."""
    if not check_file(path):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return all(content.find(text) >= 0 for text in texts)
