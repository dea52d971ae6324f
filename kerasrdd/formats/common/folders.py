"""Labels with a file for each image, which lies beside it or in a folder next to the images'."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property, partial
from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.formats.base import Contents, Item, Reader, Reading, Source
from kerasrdd.formats.common.locating import (
    closeness,
    home_of,
    is_image_folder,
    is_label_folder,
    nearest_image_folders,
    plain_names,
)
from kerasrdd.formats.common.tree import Tree, shared_depth, stem_of
from kerasrdd.formats.splits import may_pair, split_of, split_set


def no_labels(reading: Reading) -> Contents:
    return Contents([])


class FolderSource(Source):
    """Pairs label files with images by name.

    An image's splits are the usual one that it lies in, and its part: the folder that holds its
    labels and images, such as `monday` or `VOC2007`.

    Attributes:
        names_images: Whether a label file can say for itself which image it is of.
    """

    declares_splits = False
    names_images = False

    def __init__(self, tree: Tree, files: list[Path], format: str, read: Reader) -> None:
        self.tree, self.format, self.read = tree, format, read
        self.strays: list[Path] = []
        by_folder = defaultdict(list)
        for file in files:
            by_folder[file.parent].append(file)
        self.folders = list(by_folder)
        self.place = self.folders[0]
        paired = {folder: self._pair(folder, found) for folder, found in by_folder.items()}
        self.every_item = self._with_unlabelled(self._without_strays(paired))
        self.splits = {split for item in self.every_item for split in item.splits}

    def items(self, splits: Collection[str], reading: Reading) -> list[Item]:
        reading.problems += [
            f"{folder}: left out, as its label files match no image" for folder in self.strays
        ]
        return [
            item for item in self.every_item if not splits or not item.splits.isdisjoint(splits)
        ]

    def _pair(self, folder: Path, files: list[Path]) -> dict[Path | None, list[Item]]:
        """Returns one folder's items, by the folders of their images."""
        left = {stem_of(file.name): file for file in files}
        items: dict[Path | None, list[Item]] = defaultdict(list)
        for tied in self._ranked_image_folders(folder, left.keys()):
            claimed: dict[str, Path] = {}
            for images in tied:
                names = self.tree.images[images]
                splits = self._splits_of(folder, images)
                for stem in left.keys() & names.keys():
                    image = images / names[stem][0]
                    twin = images / names[stem][1] if len(names[stem]) > 1 else claimed.get(stem)
                    if twin and not self.names_images:
                        raise InputError(f"{twin}: has the same name as {image}; rename one")
                    if twin is None or stem not in claimed:
                        read = partial(self.read, left[stem], image)
                        items[images].append(Item(stem, image, left[stem], splits, read))
                    claimed[stem] = image
            left = {stem: file for stem, file in left.items() if stem not in claimed}
        splits = self._splits_of(folder, folder)
        for stem, file in left.items():
            items[None].append(Item(stem, None, file, splits, partial(self.read, file, None)))
        return items

    def _ranked_image_folders(self, folder: Path, stems: Collection[str]) -> list[list[Path]]:
        """Returns where a folder's images may be, the likeliest first, in groups that tie."""
        tree = self.tree
        home = home_of(folder, tree.root)
        twins = self._twins.get(plain_names(folder), [])
        if len(twins) == 1 and all(stem in tree.images[twins[0]] for stem in stems):
            return [twins]
        candidates = tree.image_folders(home) or [
            images
            for images in nearest_image_folders(tree, home)
            if self._is_meant_for_images(images, shared_depth(images, home))
        ]
        split = split_of(folder, tree.root)
        by_rank = defaultdict(list)
        for images in candidates:
            if may_pair(split, split_of(images, tree.root)):
                by_rank[closeness(folder, home, images)].append(images)
        return [by_rank[rank] for rank in sorted(by_rank, reverse=True)]

    @staticmethod
    def _is_meant_for_images(folder: Path, shared: int) -> bool:
        """A neighbour's images are its own, unless it is named as a folder of images."""
        branch = folder.parts[shared : shared + 1]
        return not branch or is_image_folder(Path(*branch))

    @cached_property
    def _twins(self) -> dict[tuple[str, ...], list[Path]]:
        twins = defaultdict(list)
        for folder in self.tree.images:
            twins[plain_names(folder)].append(folder)
        return twins

    def _splits_of(self, labels: Path, images: Path) -> frozenset[str]:
        root = self.tree.root
        part = home_of(labels, root)
        if part == labels and part != root and is_image_folder(part):
            part = part.parent
        usual = split_of(labels, root) or split_of(images, root)
        is_own_split = part != root and not split_of(part, part.parent)
        return split_set(usual, part.name.lower() if is_own_split else "")

    def _without_strays(
        self, paired: dict[Path, dict[Path | None, list[Item]]]
    ) -> dict[Path, dict[Path | None, list[Item]]]:
        """Files that match no image are labels only if their folder's name says so."""
        if self.names_images or not any(any(by_images) for by_images in paired.values()):
            return paired
        root = self.tree.root
        self.strays = [
            folder
            for folder, by_images in paired.items()
            if not any(by_images) and home_of(folder, root) == folder and not split_of(folder, root)
        ]
        return {folder: paired[folder] for folder in paired if folder not in self.strays}

    def _with_unlabelled(self, paired: dict[Path, dict[Path | None, list[Item]]]) -> list[Item]:
        """Adds the images that lie among labelled ones, and have no label file."""
        taken: dict[Path | None, set[str]] = defaultdict(set)
        for by_images in paired.values():
            for images, items in by_images.items():
                taken[images].update(item.name for item in items)
        covered = self._covered_folders(paired)
        everything = []
        for labels in dict.fromkeys([*paired, *covered]):
            items = [item for found in paired.get(labels, {}).values() for item in found]
            for images in covered.get(labels, ()):
                splits = self._splits_of(labels, images)
                items += [
                    Item(stem, images / name, None, splits, no_labels)
                    for stem, names in self.tree.images[images].items()
                    if stem not in taken[images]
                    for name in names
                ]
            everything += sorted(items, key=lambda item: item.name)
        return everything

    def _covered_folders(
        self, paired: dict[Path, dict[Path | None, list[Item]]]
    ) -> dict[Path, list[Path]]:
        """Returns, by folder of labels, the folders whose every image is in the dataset."""
        tree = self.tree
        owners = {images: labels for labels in paired for images in paired[labels] if images}
        holders = {
            (holder, split_of(images, tree.root)): labels
            for images, labels in owners.items()
            for holder in (images, *images.parents)[: len(images.parts) - len(tree.root.parts)]
            if is_image_folder(holder)
        }
        for (holder, split), labels in holders.items():
            for images in tree.image_folders(holder):
                if split_of(images, tree.root) == split:
                    owners.setdefault(images, labels)
        # An empty folder of labels says that its images are background.
        parents = {folder.parent for folder in tree.names}
        for labels, names in tree.names.items():
            if not names and labels not in parents and self._holds_labels(labels):
                for images in self._twins.get(plain_names(labels), ()):
                    owners.setdefault(images, labels)
        covered = defaultdict(list)
        for images, labels in owners.items():
            covered[labels].append(images)
        return covered

    def _holds_labels(self, folder: Path) -> bool:
        return is_label_folder(folder) or is_label_folder(folder.parent)
