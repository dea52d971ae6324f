"""UCAS-AOD: a folder for each class, with a text file beside each image."""

from pathlib import Path

from kerasrdd.data.assembly import assemble
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.layouts.base import Layout, Pair
from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines
from kerasrdd.formats.objects import LabelledObject, Notes, parse_numbers
from kerasrdd.formats.tree import Tree, by_stem
from kerasrdd.imagery.images import IMAGE_SUFFIXES

CLASSES = ("car", "plane")
TEST_IMAGES, ALL_IMAGES = 400, 1510


class UcasLayout(Layout):
    """There is no official split. As in the RDD paper, `test` is taken at regular intervals."""

    @classmethod
    def find(cls, tree: Tree) -> "UcasLayout | None":
        named = [f for f in tree.folders() if f.name.lower() in CLASSES and f != tree.root]
        named = [folder for folder in named if tree.files_in(folder, (".txt",))]
        return cls(tree, named) if named else None

    def __init__(self, tree: Tree, folders: list[Path]) -> None:
        self.root, self.splits = tree.root, ["test", "train"]
        self.pairs: list[tuple[str, Pair]] = []
        for folder in folders:
            labels, images = (
                by_stem(tree.files_in(folder, s)) for s in ((".txt",), IMAGE_SUFFIXES)
            )
            self.pairs += [
                (f"{folder.name}_{stem}", (labels.get(stem), images.get(stem)))
                for stem in sorted({*labels, *images})
            ]

    def read(self, splits: list[str]) -> Dataset:
        chosen = (
            pair
            for index, pair in enumerate(self.pairs)
            if ("test" if index * TEST_IMAGES % ALL_IMAGES < TEST_IMAGES else "train")
            in (splits or self.splits)
        )
        return assemble(self.entries(chosen, _read_labels), "ucas-aod")


def _read_labels(path: Path, image: Path | None, notes: Notes) -> list[LabelledObject]:
    objects = []
    for number, line in numbered_lines(path):
        where, fields = f"{path}: line {number}", line.split()
        if len(fields) not in (8, 13):
            raise InputError(f"{where}: expected 13 numbers, the first eight of them corners")
        objects.append(LabelledObject(path.parent.name.lower(), parse_numbers(fields[:8], where)))
    return objects
