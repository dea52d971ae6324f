"""What every layout shares."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kerasrdd.data.dataset import Dataset
from kerasrdd.data.sample import LabelledObject, Sample, as_quadrilaterals
from kerasrdd.errors import InputError


class Entry(NamedTuple):
    name: str
    image: Path | None
    objects: list[LabelledObject]


class Layout(ABC):
    """Where a dataset's files are."""

    root: Path
    splits: list[str]

    def first_split(self, names: Iterable[str]) -> str | None:
        """Returns the first of `names` that is a split here."""
        return next((name for name in names if name in self.splits), None)

    def open(self, split: str | None) -> Dataset:
        names = [] if split is None else [name.strip().lower() for name in split.split("+")]
        for name in names:
            if name not in self.splits:
                known = ", ".join(self.splits) or "none"
                raise InputError(f"{self.root}: no split named {name!r}; its splits: {known}")
        dataset = self.read(names)
        if not len(dataset):
            raise InputError(f"{self.root}: the split {split or 'all'!r} is empty")
        return dataset

    @abstractmethod
    def read(self, splits: list[str]) -> Dataset:
        """Returns the images of these splits, each once, or every image if none is named."""


def assemble(entries: list[Entry], label_format: str, classes: Sequence[str] = ()) -> Dataset:
    """Returns a dataset. By default its classes are those that it holds, in order of name."""
    names = list(classes) or sorted({found.name for entry in entries for found in entry.objects})
    numbers = {name: number for number, name in enumerate(names)}
    samples = [
        Sample(
            name,
            image,
            as_quadrilaterals([found.corners for found in objects]),
            np.array([numbers[found.name] for found in objects], int),
            np.array([found.difficult for found in objects], bool),
        )
        for name, image, objects in entries
    ]
    return Dataset(samples, names, label_format)


def by_stem(files: Iterable[Path]) -> dict[str, Path]:
    index: dict[str, Path] = {}
    for file in files:
        if index.setdefault(file.stem, file) != file:
            raise InputError(f"{file}: has the same name as {index[file.stem]}; rename one")
    return index
