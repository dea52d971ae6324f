"""Labels with one file for many images, such as a file for each split."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection
from functools import partial
from pathlib import Path

from kerasrdd.formats.base import Item, Reading, Source, leniently
from kerasrdd.formats.common.locating import ImageFinder
from kerasrdd.formats.common.tree import Tree
from kerasrdd.formats.splits import TRAINING_NAMES, split_named, split_of, split_set

MOST_SPLITS = 100  # more files than this are one for each image
PLAIN_STEMS = ("annotations", "_annotations.coco")  # which leave the naming to their folder


class FileSource(Source):
    """A file's splits come from its name and its folder; failing those, from its images' folders.

    A subclass lists one file's images. A file that names its split is opened only when asked for.
    """

    def __init__(self, tree: Tree, files: list[Path]) -> None:
        self.tree, self.files, self.place = tree, files, files[0]
        namesakes = Counter(file.name for file in files)
        self.titles = {file: _title(file, namesakes[file.name] > 1) for file in files}
        self.named_splits = Counter(map(split_named, self.titles.values()))
        self.file_splits = {file: self._splits_of(file) for file in files}
        self._finders: dict[Path, ImageFinder] = {}
        self._listed: dict[Path, tuple[list[Item], Reading]] = {}
        self.strays = self._find_strays()
        self.files = [file for file in files if file not in self.strays]
        self.splits = {split for file in self.files for split in self._all_splits(file)}

    @abstractmethod
    def list_images(self, file: Path, reading: Reading) -> list[Item]:
        """Returns a file's images. An item's splits are those that the file gives it, if any."""

    def items(self, splits: Collection[str], reading: Reading) -> list[Item]:
        reading.problems += [
            f"{f}: left out, as it labels no image here" for f in sorted(self.strays)
        ]
        items = []
        for file in self.files_of(splits):
            listed, noticed = self.listed(file)
            reading.replay(noticed)
            items += [item for item in listed if not splits or not item.splits.isdisjoint(splits)]
        return items

    def find_image(self, file: Path, written: str, subset: str = "") -> Path | None:
        """Returns the image that a file names."""
        if file.parent not in self._finders:
            self._finders[file.parent] = ImageFinder(self.tree, file)
        return self._finders[file.parent].find(written, subset or self.titles[file])

    def files_of(self, splits: Collection[str]) -> list[Path]:
        """Returns the files that may hold these splits, as one that can't be read may."""
        return [
            file
            for file in self.files
            if not splits
            or not self._all_splits(file).isdisjoint(splits)
            or (not self._names_usual_split(file) and self.listed(file)[1].faults)
        ]

    def listed(self, file: Path) -> tuple[list[Item], Reading]:
        """Returns a file's items, and what was noticed in listing them."""
        if file not in self._listed:
            items, noticed = leniently(partial(self.list_images, file))
            self._listed[file] = [self._placed(item, file) for item in items], noticed
        return self._listed[file]

    def _placed(self, item: Item, file: Path) -> Item:
        splits = item.splits or self.file_splits[file]
        if item.image and not any(map(split_named, splits)):
            splits |= split_set(split_of(item.image.parent, self.tree.root))
        return item._replace(splits=splits)

    def _all_splits(self, file: Path) -> frozenset[str]:
        if self._names_usual_split(file):
            return self.file_splits[file]
        items = self.listed(file)[0]
        return frozenset().union(*{item.splits for item in items}) or self.file_splits[file]

    def _names_usual_split(self, file: Path) -> bool:
        return any(map(split_named, self.file_splits[file]))

    def _splits_of(self, file: Path) -> frozenset[str]:
        title = self.titles[file].lower()
        if usual := split_named(title):
            if not re.search(r"\d", title):
                return split_set(usual)
            # `val` stands for `val2017`, where there is no other year.
            return split_set(title, usual if self.named_splits[usual] == 1 else "")
        usual = split_of(file.parent, self.tree.root)
        # `ships_val.json` is the split `val`, unless another file is called just that.
        words = map(split_named, reversed(re.split(r"[-_. ]", title)))
        word = next((word for word in words if word and word not in self.named_splits), "")
        if len(self.files) == 1:
            return split_set(usual or (word if word in TRAINING_NAMES else ""))
        return split_set(title if len(self.files) <= MOST_SPLITS else "", usual or word)

    def _find_strays(self) -> set[Path]:
        """Returns the files that are of no image here, and of no split, beside some that are."""

        def has_images(file: Path) -> bool:
            items, noticed = self.listed(file)
            return any(item.image for item in items) or bool(noticed.faults)

        unnamed = (file for file in self.files if not self._names_usual_split(file))
        strays = {file for file in unnamed if not has_images(file)}
        others = (file for file in self.files if file not in strays)
        return strays if strays and any(map(has_images, others)) else set()


def _title(file: Path, has_namesake: bool) -> str:
    """Returns the name that tells a label file from the others."""
    stem = file.stem.removeprefix("instances_")
    if split_named(stem) or not (has_namesake or stem in PLAIN_STEMS):
        return stem
    folder = file.absolute().parent
    return folder.parent.name if folder.name.lower() == "annotations" else folder.name
