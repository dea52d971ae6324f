"""CVAT: an `annotations.xml` for each task or project. A split is a subset, or a file's folder."""

from collections import Counter
from pathlib import Path

from kerasrdd.data.assembly import Entry, assemble
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.layouts.base import Layout
from kerasrdd.formats import cvat
from kerasrdd.formats.locating import ImageFinder
from kerasrdd.formats.objects import Notes
from kerasrdd.formats.tree import Tree, head

MOST_FILES = 1000  # more are a label file for each image


class CvatLayout(Layout):
    @classmethod
    def find(cls, tree: Tree) -> "CvatLayout | None":
        files = tree.files_near((".xml",), depth=1)
        files = [file for file in files[:MOST_FILES] if b"<annotations" in head(file)]
        return cls(tree.root, files) if files else None

    def __init__(self, root: Path, files: list[Path]) -> None:
        self.root, self.skipped = root, Notes()
        self.images: list[tuple[str, Path, cvat.Image]] = []
        for file in files:
            own = file.parent.name if file.name == "annotations.xml" else file.stem
            self.images += [
                ((image.subset or (own if len(files) > 1 else "")).lower(), file, image)
                for image in cvat.read(file, self.skipped)
            ]
        self.splits = sorted({split for split, *_ in self.images} - {""})

    def read(self, splits: list[str]) -> Dataset:
        self.notes.problems += self.skipped.problems
        chosen = [row for row in self.images if not splits or row[0] in splits]
        places = {(file, image.subset) for _, file, image in chosen}
        finders = {place: ImageFinder(*place) for place in places}
        counts, entries = Counter(Path(image.file_name).stem for *_, image in chosen), []
        for split, file, image in chosen:
            stem = Path(image.file_name).stem
            name = stem if counts[stem] == 1 else f"{split}/{image.file_name}".lstrip("/")
            path = finders[file, image.subset].find(image.file_name)
            entries.append(Entry(name, path, image.objects))
        return assemble(entries, "cvat")
