"""What every layout shares."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from kerasrdd.data.assembly import Entry
from kerasrdd.data.dataset import Dataset
from kerasrdd.errors import InputError
from kerasrdd.formats.objects import LabelledObject, Notes
from kerasrdd.formats.splits import VALIDATION_NAMES

Boxes = str | None  # "oriented" or "upright"
Reader = Callable[[Path, Path | None, Notes], list[LabelledObject]]  # labels, image, notes
Pair = tuple[Path | None, Path | None]  # a label file and its image


class Layout(ABC):
    """Where a dataset's files are.

    Attributes:
        lenient: Whether a label file that can't be read is a listed problem, not an error.
    """

    root: Path
    splits: list[str]
    lenient = False

    def first_split(self, names: Iterable[str]) -> str | None:
        """Returns the first of `names` that is a split here."""
        return next((name for name in names if name in self.splits), None)

    def open(self, split: str | None, boxes: Boxes = None) -> Dataset:
        if boxes not in (None, "oriented", "upright"):
            raise InputError(f"boxes must be 'oriented' or 'upright', not {boxes!r}")
        names = [] if split is None else [self._known(name) for name in split.split("+")]
        self.boxes, self.notes = boxes, Notes()
        dataset = self.read(list(dict.fromkeys(names)))
        if not len(dataset):
            raise InputError(f"{self.root}: the split {split or 'all'!r} is empty")
        dataset.problems = self.notes.problems
        return dataset.as_upright() if boxes == "upright" else dataset

    @abstractmethod
    def read(self, splits: list[str]) -> Dataset:
        """Returns the images of these splits, each once, or every image if none is named."""

    def entries(self, pairs: Iterable[tuple[str, Pair]], reader: Reader) -> list[Entry]:
        """Reads named pairs. Images that share a name are told apart by their folders."""
        entries = []
        for name, (labels, image) in pairs:
            try:
                objects = reader(labels, image, self.notes) if labels else []
            except InputError as error:
                if not self.lenient:
                    raise
                self.notes.problems.append(str(error))
                objects = []
            entries.append((Entry(name, image, objects), image or labels))
        counts = Counter(entry.name for entry, _ in entries)
        return [
            entry if counts[entry.name] == 1 else entry._replace(name=self._long_name(file))
            for entry, file in entries
        ]

    def _long_name(self, file: Path | None) -> str:
        assert file is not None
        return (file.relative_to(self.root) if file.is_relative_to(self.root) else file).as_posix()

    def _known(self, name: str) -> str:
        name = name.strip().lower()
        found = self.first_split([name, *(VALIDATION_NAMES if name in VALIDATION_NAMES else ())])
        if found is None:
            known = ", ".join(self.splits) or "none"
            raise InputError(f"{self.root}: no split named {name!r}; its splits: {known}")
        return found
