"""COCO: a JSON file for each split, such as `annotations/instances_val2017.json`."""

import re
from pathlib import Path

from kerasrdd.data.assembly import Entry, assemble
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.layouts.base import Layout
from kerasrdd.files import MAX_JSON_BYTES, check_file, read_bytes
from kerasrdd.formats import coco
from kerasrdd.formats.locating import ImageFinder
from kerasrdd.formats.splits import USUAL_SPLITS
from kerasrdd.formats.tree import Tree, head


class CocoLayout(Layout):
    @classmethod
    def find(cls, tree: Tree) -> "CocoLayout | None":
        files = tree.files_near((".json",), depth=1)
        instances = [file for file in files if file.name.startswith("instances_")]
        if not instances and any(b'"shapes"' in head(file) for file in files[:3]):
            return None  # LabelMe's, of which there may be very many
        files = instances or [file for file in files if _mentions_categories(file)]
        return cls(tree.root, files) if files else None

    def __init__(self, root: Path, files: list[Path]) -> None:
        self.root, self.files = root, files
        self.by_split = {self._split_of(file).lower(): file for file in files}
        # `val` stands for `val2017`, where there is no other year.
        short = [re.sub(r"20\d\d$", "", name) for name in self.by_split]
        for name, file in zip(short, list(self.by_split.values()), strict=True):
            if short.count(name) == 1:
                self.by_split[name] = file
        self.splits = sorted(self.by_split) if len(files) > 1 or {*short} & {*USUAL_SPLITS} else []

    def read(self, splits: list[str]) -> Dataset:
        entries: list[Entry] = []
        classes: dict[str, None] = {}
        files = list(dict.fromkeys(self.by_split[split] for split in splits)) or self.files
        oriented = self.boxes == "oriented" or (self.boxes is None and self._looks_oriented())
        for file in files:
            truth, objects = coco.read(file, oriented)
            classes |= dict.fromkeys(truth.category_ids)
            prefix = f"{self._split_of(file)}/" if len(files) > 1 else ""
            finder = ImageFinder(file, self._split_of(file))
            for name, image in truth.images.items():
                entries.append(Entry(prefix + name, finder.find(image["file_name"]), objects[name]))
        dataset = assemble(entries, "coco", list(classes))
        dataset.coco = truth if len(files) == 1 else None  # ids hold within one file only
        return dataset

    def _looks_oriented(self) -> bool:
        """One file decides for every split: the smallest that has labels."""
        labelled = (f for f in sorted(self.files, key=check_file) if _mentions(f, b'"bbox"'))
        return next(map(coco.looks_oriented, labelled), False)

    def _split_of(self, file: Path) -> str:
        in_own_folder = [other.name for other in self.files].count(file.name) > 1
        in_own_folder |= file.name == "_annotations.coco.json"  # Roboflow's
        return file.parent.name if in_own_folder else file.stem.removeprefix("instances_")


def _mentions(file: Path, text: bytes) -> bool:
    return text in read_bytes(file, MAX_JSON_BYTES)


def _mentions_categories(file: Path) -> bool:
    return check_file(file) <= MAX_JSON_BYTES and _mentions(file, b'"categories"')
