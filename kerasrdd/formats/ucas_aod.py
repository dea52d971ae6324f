"""UCAS-AOD: a folder for each class, with a text file beside each image."""

from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines
from kerasrdd.formats.base import Contents, Format, Item, Reading, Source
from kerasrdd.formats.common.folders import FolderSource
from kerasrdd.formats.common.tree import Tree
from kerasrdd.formats.objects import LabelledObject, parse_numbers
from kerasrdd.formats.splits import split_set

CLASSES = ("car", "plane")
FIELD_COUNTS = (8, 13)
LEAST_EXTENT = 4  # pixels; smaller numbers are YOLO's fractions
TEST_IMAGES, ALL_IMAGES = 400, 1510


def recognise(path: Path, start: bytes) -> bool:
    fields = start.partition(b"\n")[0].split()
    if path.parent.name.lower() not in CLASSES or len(fields) not in FIELD_COUNTS:
        return False
    try:
        return max(map(float, fields[1:])) > LEAST_EXTENT
    except ValueError:
        return False


def read(path: Path, image: Path | None, reading: Reading) -> Contents:
    def labelled_object(line: str, where: str) -> LabelledObject:
        fields = line.split()
        if len(fields) not in FIELD_COUNTS:
            raise InputError(f"{where}: expected 13 numbers, the first eight of them corners")
        return LabelledObject(path.parent.name.lower(), parse_numbers(fields[:8], where))

    return Contents(reading.each(f"{path}: line", numbered_lines(path), labelled_object))


def open_files(tree: Tree, files: list[Path]) -> list[Source]:
    source = FolderSource(tree, files, "ucas-aod", read)
    source.every_item = [_placed(item, index) for index, item in enumerate(source.every_item)]
    source.splits = ("test", "train")
    return [source]


def _placed(item: Item, index: int) -> Item:
    """There is no official split. As in the RDD paper, `test` is taken at regular intervals."""
    split = "test" if index * TEST_IMAGES % ALL_IMAGES < TEST_IMAGES else "train"
    folder = (item.label_file or item.image or Path()).parent.name
    return item._replace(name=f"{folder}_{item.name}", splits=split_set(split))


FORMAT = Format("ucas-aod", (".txt",), recognise, read=read, open=open_files)
