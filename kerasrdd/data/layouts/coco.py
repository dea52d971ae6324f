"""COCO: a JSON file for each split, such as `annotations/instances_val2017.json`."""

import re
from pathlib import Path

from kerasrdd.data.dataset import Dataset
from kerasrdd.data.formats import coco
from kerasrdd.data.layouts.base import Entry, Layout, assemble
from kerasrdd.errors import InputError
from kerasrdd.files import read_bytes


class CocoLayout(Layout):
    @classmethod
    def find(cls, root: Path, folders: list[Path]) -> "CocoLayout | None":
        near = [root, *(folder for folder in folders if folder.parent == root)]
        files = sorted(f for folder in near for f in folder.glob("*.json") if f.name[0] != ".")
        instances = [file for file in files if file.name.startswith("instances_")]
        files = instances or [file for file in files if _mentions_categories(file)]
        return cls(root, files) if files else None

    def __init__(self, root: Path, files: list[Path]) -> None:
        self.root, self.files = root, files
        self.by_split = {self._split_of(file).lower(): file for file in files}
        # `val` stands for `val2017`, where there is no other year.
        short = [re.sub(r"20\d\d$", "", name) for name in self.by_split]
        for name, file in zip(short, list(self.by_split.values()), strict=True):
            if short.count(name) == 1:
                self.by_split[name] = file
        usual = len(files) > 1 or set(short) & {"train", "val", "valid", "test"}
        self.splits = sorted(self.by_split) if usual else []

    def read(self, splits: list[str]) -> Dataset:
        entries: list[Entry] = []
        classes: dict[str, None] = {}
        files = list(dict.fromkeys(self.by_split[split] for split in splits)) or self.files
        for file in files:
            truth, objects = coco.read(file)
            classes |= dict.fromkeys(truth.category_ids)
            prefix = f"{self._split_of(file)}/" if len(files) > 1 else ""
            homes = self._image_folders(file)
            for name, image in truth.images.items():
                paths = (home / image["file_name"].replace("\\", "/") for home in homes)
                path = next((path for path in paths if path.is_file()), None)
                entries.append(Entry(prefix + name, path, objects[name]))
        dataset = assemble(entries, "coco", list(classes))
        dataset.coco = truth if len(files) == 1 else None  # ids hold within one file only
        return dataset

    def _split_of(self, file: Path) -> str:
        in_own_folder = [other.name for other in self.files].count(file.name) > 1
        return file.parent.name if in_own_folder else file.stem.removeprefix("instances_")

    def _image_folders(self, file: Path) -> list[Path]:
        base = file.parent.parent if file.parent.name.lower() == "annotations" else file.parent
        split = self._split_of(file)
        homes = (base / split, base / "images" / split, base / "images", base)
        return [home for home in homes if home.is_dir()]


def _mentions_categories(file: Path) -> bool:
    try:
        return b'"categories"' in read_bytes(file, coco.MAX_JSON_BYTES)
    except InputError:
        return False
