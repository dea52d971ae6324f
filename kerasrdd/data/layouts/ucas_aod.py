"""UCAS-AOD: a folder for each class, with a text file beside each image."""

from pathlib import Path

from kerasrdd.data.dataset import Dataset
from kerasrdd.data.images import IMAGE_SUFFIXES, list_files
from kerasrdd.data.layouts.base import Entry, Layout, assemble, by_stem
from kerasrdd.data.sample import LabelledObject, parse_number
from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines

CLASSES = ("car", "plane")
TEST_IMAGES, ALL_IMAGES = 400, 1510


class UcasLayout(Layout):
    """There is no official split. As in the RDD paper, `test` is taken at regular intervals."""

    @classmethod
    def find(cls, root: Path, folders: list[Path]) -> "UcasLayout | None":
        named = [f for f in folders if f.name.lower() in CLASSES and list_files(f, (".txt",))]
        return cls(root, named) if named else None

    def __init__(self, root: Path, folders: list[Path]) -> None:
        self.root, self.folders, self.splits = root, folders, ["test", "train"]

    def read(self, splits: list[str]) -> Dataset:
        files = []
        for folder in self.folders:
            labels, images = (by_stem(list_files(folder, s)) for s in ((".txt",), IMAGE_SUFFIXES))
            files += [(folder, s, labels.get(s), images.get(s)) for s in sorted({*labels, *images})]
        entries = []
        for index, (folder, stem, text, image) in enumerate(files):
            split = "test" if index * TEST_IMAGES % ALL_IMAGES < TEST_IMAGES else "train"
            if not splits or split in splits:
                objects = _read_labels(text, folder.name.lower()) if text else []
                entries.append(Entry(f"{folder.name}_{stem}", image, objects))
        return assemble(entries, "ucas-aod")


def _read_labels(path: Path, name: str) -> list[LabelledObject]:
    objects = []
    for number, line in numbered_lines(path):
        where, fields = f"{path}: line {number}", line.split()
        if len(fields) not in (8, 13):
            raise InputError(f"{where}: expected 13 numbers, the first eight of them corners")
        objects.append(LabelledObject(name, [parse_number(f, where) for f in fields[:8]], False))
    return objects
