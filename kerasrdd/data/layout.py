"""Finds a dataset's label files, images and splits, and opens it."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kerasrdd.data.dataset import Dataset
from kerasrdd.data.formats import FORMATS, Format
from kerasrdd.data.images import IMAGE_SUFFIXES, list_files
from kerasrdd.data.sample import Sample, as_quadrilaterals
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, numbered_lines

IMAGE_FOLDERS = ("allimages", "jpegimages", "images")
MAX_DEPTH = 3  # how far below the given folder the label folders may lie


def open_dataset(path: PathLike, split: str | None = None) -> Dataset:
    """Reads and checks the labels of an HRSC2016, SSDD or DOTA folder.

    Args:
        split: The name of a list in `ImageSets`, or of a folder such as `train`. None is all.
    """
    return Layout(path).open(split)


class Layout:
    """Where a dataset's files are."""

    def __init__(self, path: PathLike) -> None:
        self.root = Path(path).expanduser()
        if not self.root.is_dir():
            raise InputError(f"{self.root}: no such folder")
        folders = self._folders()
        self.format, label_folders = self._recognise(folders)
        # Each part is a folder of labels with the images beside it, both by name.
        self.parts = {folder.parent: self._index(folder, folders) for folder in label_folders}
        lists = (list_files(f, (".txt",)) for f in folders if f.name.lower() == "imagesets")
        self.lists = {file.stem.lower(): file for files in lists for file in files}

    @property
    def splits(self) -> list[str]:
        return sorted({*self.lists, *(p.name.lower() for p in self.parts if p != self.root)})

    def first_split(self, names: Iterable[str]) -> str | None:
        """Returns the first of `names` that is a split here."""
        return next((name for name in names if name in self.splits), None)

    def open(self, split: str | None) -> Dataset:
        entries = self._entries(split)
        if not entries:
            raise InputError(f"{self.root}: the split {split!r} is empty")
        objects = [self.format.read(labels) if labels else [] for _, labels, _ in entries]
        classes = sorted({entry.name for image in objects for entry in image})
        numbers = {name: number for number, name in enumerate(classes)}
        samples = [
            Sample(
                name,
                image,
                as_quadrilaterals([entry.corners for entry in found]),
                np.array([numbers[entry.name] for entry in found], int),
                np.array([entry.difficult for entry in found], bool),
            )
            for (name, _, image), found in zip(entries, objects, strict=True)
        ]
        return Dataset(samples, classes, self.format.name)

    def _entries(self, split: str | None) -> list[tuple[str, Path | None, Path | None]]:
        """Returns the name, label file and image of everything in a split."""
        if split is not None and split.lower() not in self.splits:
            known = ", ".join(self.splits) or "none"
            raise InputError(f"{self.root}: no split named {split!r}; its splits: {known}")
        listed = self.lists.get(split.lower()) if split else None
        parts = [
            part
            for folder, part in self.parts.items()
            if split is None or listed or folder.name.lower() == split.lower()
        ]
        entries: dict[str, tuple[str, Path | None, Path | None]] = {}
        for labels, images in parts:
            for name in sorted({*labels, *images}):
                entry = name, labels.get(name), images.get(name)
                # The official HRSC2016 holds every image twice, once in FullDataSet.
                if not _same_labels(entries.setdefault(name, entry)[1], entry[1]):
                    raise InputError(f"{entry[1]}: differs from {entries[name][1]}; open one split")
        if listed is None:
            return list(entries.values())
        chosen = {}
        for number, line in numbered_lines(listed):
            name = line if line in entries else Path(line.replace("\\", "/")).stem
            if name not in entries:
                raise InputError(f"{listed}: line {number}: no image or labels named {line[:80]!r}")
            chosen[name] = entries[name]
        return list(chosen.values())

    def _folders(self) -> list[Path]:
        found, level = [], [self.root]
        for _ in range(MAX_DEPTH):
            level = sorted(
                Path(entry.path)
                for folder in level
                for entry in os.scandir(folder)
                if entry.is_dir() and not entry.name.startswith((".", "__MACOSX"))
            )
            found += level
        return found

    def _recognise(self, folders: list[Path]) -> tuple[Format, list[Path]]:
        for candidate in FORMATS:
            named = [folder for folder in folders if folder.name.lower() == candidate.folder]
            files = (file for folder in named for file in list_files(folder, (candidate.suffix,)))
            if any(candidate.recognises(file) for file in files):
                return candidate, named
        raise InputError(
            f"{self.root}: found no labels that can be read. Expected HRSC2016 or SSDD XML "
            "files in an Annotations folder, or DOTA text files in labelTxt"
        )

    def _index(self, labels: Path, folders: list[Path]) -> tuple[dict[str, Path], dict[str, Path]]:
        beside = [
            f for f in folders if f.parent == labels.parent and f.name.lower() in IMAGE_FOLDERS
        ]
        images = (file for folder in beside for file in list_files(folder, IMAGE_SUFFIXES))
        return _by_stem(list_files(labels, (self.format.suffix,))), _by_stem(images)


def _by_stem(files: Iterable[Path]) -> dict[str, Path]:
    index: dict[str, Path] = {}
    for file in files:
        if index.setdefault(file.stem, file) != file:
            raise InputError(f"{file}: has the same name as {index[file.stem]}; rename one")
    return index


def _same_labels(one: Path | None, other: Path | None) -> bool:
    if one is None or other is None or one == other:
        return one == other
    return one.read_bytes() == other.read_bytes()
