"""Splits that are lists of images, as in `ImageSets`. Lists of one name add up, as VOC's years."""

import re
from collections import defaultdict
from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines
from kerasrdd.formats.base import Item, Reading
from kerasrdd.formats.common.copies import without_copies
from kerasrdd.formats.common.locating import ending_most_alike, parts_of
from kerasrdd.formats.common.tree import Tree, head, stem_of
from kerasrdd.formats.splits import USUAL_SPLITS

CLASS_LIST = re.compile(r".+_(train|val|trainval|test)")  # VOC's lists for classifiers


def find_lists(tree: Tree) -> dict[str, list[Path]]:
    """Returns each split's lists."""
    lists = defaultdict(list)
    for folder, names in tree.names.items():
        if _holds_lists(tree, folder):
            for name in names:
                if name.lower().endswith(".txt") and not CLASS_LIST.fullmatch(stem_of(name)):
                    lists[stem_of(name).lower()].append(folder / name)
    return lists


def find_darknet_lists(tree: Tree) -> dict[str, list[Path]]:
    """Returns files such as `train.txt`, at the top of the dataset, that list its images."""
    files = (tree.root / f"{split}.txt" for split in USUAL_SPLITS)
    return {f.stem: [f] for f in files if f.is_file() and _starts_with_an_image(tree, f)}


def _starts_with_an_image(tree: Tree, file: Path) -> bool:
    first = head(file).decode(errors="replace").partition("\n")[0]
    return any(Path(name).stem in tree.image_stems for name in parts_of(first)[-1:])


def _holds_lists(tree: Tree, folder: Path) -> bool:
    if folder.name.lower() == "imagesets":
        return folder / "Main" not in tree.names
    if folder == tree.root / "Main":
        return True
    in_image_sets = folder != tree.root and folder.parent.name.lower() == "imagesets"
    return in_image_sets and (folder.name == "Main" or folder.parent / "Main" not in tree.names)


class Index:
    """Finds items as a list names them: by their name, or by their image's."""

    def __init__(self, items: list[Item]) -> None:
        self.by_name = defaultdict(list)
        for item in items:
            self.by_name[stem_of(item.image.name) if item.image else item.name].append(item)

    def listed(self, file: Path, reading: Reading) -> list[Item]:
        above = (folder for folder in file.parents if folder.name.lower() == "imagesets")
        home = next(above, file.parent if file.parent.name == "Main" else file).parent

        def item_of(line: str, where: str) -> Item:
            name = line if line in self.by_name else Path(line.replace("\\", "/")).stem
            items = self.by_name.get(name, [])
            if len(items) > 1:
                items = _narrowed(items, line, home)
            if len(items) != 1:
                amount = "several images" if items else "no image or labels"
                raise InputError(f"{where}: {amount} named {line[:80]!r}")
            return items[0]

        return reading.each(f"{file}: line", numbered_lines(file), item_of)


def _narrowed(items: list[Item], line: str, home: Path) -> list[Item]:
    """Returns the namesakes that a line may mean, each image once."""
    by_file = {item.image or item.label_file or home: item for item in without_copies(items)}
    nearby = [file for file in by_file if file.is_relative_to(home)] or list(by_file)
    return [by_file[file] for file in ending_most_alike(nearby, line)]
