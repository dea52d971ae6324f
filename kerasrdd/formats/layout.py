"""Reads all the labels in a folder as one set, or refuses where they contradict each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, numbered_lines
from kerasrdd.formats.base import Boxes, Item, LabelledImage, Reading
from kerasrdd.formats.choosing import choose_sources
from kerasrdd.formats.common.copies import without_copies
from kerasrdd.formats.common.frames import check_not_fractions, in_image_frame
from kerasrdd.formats.common.lists import Index, find_darknet_lists, find_lists
from kerasrdd.formats.objects import parse_name
from kerasrdd.formats.rivals import check_agreement, without_repeats
from kerasrdd.formats.splits import USUAL_SPLITS, synonyms
from kerasrdd.formats.survey import CLASS_ORDER_FILE
from kerasrdd.formats.table import format_named


class Labels(NamedTuple):
    """A dataset's labels, as they were read."""

    images: list[LabelledImage]
    classes: list[str]
    format: str
    problems: list[str]
    truth: Any


class Layout:
    """Where a dataset's labels and images are, and what its splits are.

    Attributes:
        lenient: Whether a label that can't be read is a listed problem, and not an error.
    """

    lenient = False

    def __init__(self, path: PathLike, format: str | None = None) -> None:
        self.root = Path(path).expanduser()
        self.choice = choose_sources(self.root, format_named(format) if format else None)
        self.sources = without_repeats(self.choice.sources)
        self.lists = self._find_lists()
        self.listed_splits = self._splits_in_lists() if self.lists else {}
        self.splits = sorted({*self.lists, *(s for source in self.sources for s in source.splits)})

    def first_split(self, names: Iterable[str]) -> str | None:
        """Returns the first of `names` that is a split here."""
        return next((name for name in names if name in self.splits), None)

    def read(self, split: str | None = None, boxes: Boxes = None) -> Labels:
        """Returns the images of a split, of several joined by `+`, or of the whole dataset."""
        if boxes not in (None, "oriented", "upright"):
            raise InputError(f"boxes must be 'oriented' or 'upright', not {boxes!r}")
        reading = Reading(boxes, self.lenient, problems=list(self.choice.remarks))
        items = self._each_image_once(self._items(self._split_names(split), reading), reading)
        images = [_read_item(item, reading) for item in _named_apart(items, self.choice.tree.root)]
        images = _without_claimed(images)
        if not images:
            cause = f": {reading.problems[0]}" if reading.problems else ""
            raise InputError(f"{self.root}: the split {split or 'all'!r} is empty{cause}")
        if split is None:
            reading.problems += self._unsplit(images)
        truth = self.sources[0].truth(images) if len(self.sources) == 1 else None
        problems = list(dict.fromkeys(reading.problems))
        return Labels(images, self._classes(images), self._format(reading), problems, truth)

    def _find_lists(self) -> dict[str, list[Path]]:
        if self.root.is_file():
            return {}
        own = {split for source in self.sources for split in source.splits}
        declared = {s for source in self.sources if source.declares_splits for s in source.splits}
        lists = dict(find_lists(self.choice.tree))
        if not lists and own.isdisjoint(USUAL_SPLITS):
            lists = find_darknet_lists(self.choice.tree)
        return {split: files for split, files in lists.items() if split not in declared}

    def _split_names(self, split: str | None) -> list[str]:
        """Returns the splits that are meant, under every name that they have here."""
        names = []
        for written in [] if split is None else split.split("+"):
            meant = synonyms(written.strip().lower())
            if all(set(meant) & set(source.whole_names) for source in self.sources):
                return []
            found = [name for name in meant if name in self.splits]
            if not found:
                known = ", ".join(self.splits) or "none"
                raise InputError(f"{self.root}: no split named {meant[0]!r}; its splits: {known}")
            names += found
        return list(dict.fromkeys(names))

    def _items(self, splits: list[str], reading: Reading) -> list[Item]:
        listed = [split for split in splits if split in self.lists]
        others = [split for split in splits if split not in self.lists]
        items = []
        if others or not splits:
            self._check_none_is_lost(others)
            items = [item for source in self.sources for item in source.items(others, reading)]
        if listed:
            everything = [item for source in self.sources for item in source.items((), reading)]
            index = Index(everything)
            for file in (file for split in listed for file in self.lists[split]):
                items += index.listed(file, reading)
        if self.lists:
            items = [self._with_listed_splits(item) for item in items]
        return [item for item in items if not self.choice.is_labelled_otherwise(item)]

    def _check_none_is_lost(self, splits: list[str]) -> None:
        """A set without splits, beside one with them, would be in neither training nor testing."""
        if not set(splits).isdisjoint(USUAL_SPLITS):
            for source in self.sources:
                if set(source.splits).isdisjoint(USUAL_SPLITS):
                    raise InputError(
                        f"{source.place}: these {source.format} labels are in no split, while "
                        f"others in {self.root} are. Move them into one, or name the labels to "
                        "read: by their folder, or with format= (--format)"
                    )

    def _with_listed_splits(self, item: Item) -> Item:
        listed = self.listed_splits.get(_identity(item), ())
        return item._replace(splits=item.splits.difference(self.lists).union(listed))

    def _splits_in_lists(self) -> dict[object, set[str]]:
        quiet = Reading(lenient=True)  # a list's faults matter once its split is asked for
        index = Index([item for source in self.sources for item in source.items((), quiet)])
        splits = defaultdict(set)
        for split, files in self.lists.items():
            for listed in quiet.each("", enumerate(files), lambda f, _: index.listed(f, quiet)):
                for item in listed:
                    splits[_identity(item)].add(split)
        return splits

    def _each_image_once(self, items: list[Item], reading: Reading) -> list[Item]:
        by_image: dict[object, Item] = {}
        for item in items:
            key = _identity(item)
            first = by_image.setdefault(key, item)
            if first is item:
                continue
            if first.label_file == item.label_file and first.name != item.name:
                by_image[key, item.name] = item  # one file lists the image twice, under two ids
                continue
            if first.label_file and item.label_file and first.label_file != item.label_file:
                try:
                    check_agreement(first, item, "remove one, or name the other's file or folder")
                except InputError as error:
                    reading.reject(error)
            kept = first if first.label_file else item
            by_image[key] = kept._replace(splits=first.splits | item.splits)
        return without_copies(list(by_image.values()))

    def _unsplit(self, images: list[LabelledImage]) -> list[str]:
        """Reports the labelled images that a run would neither train on nor score."""
        if set(self.splits).isdisjoint(USUAL_SPLITS):
            return []
        names = [i.name for i in images if i.objects and i.splits.isdisjoint(USUAL_SPLITS)]
        remark = "labelled image(s) are in no training, validation or test split, such as"
        return [f"{len(names)} {remark} {name}" for name in names[:1]]

    def _classes(self, images: list[LabelledImage]) -> list[str]:
        """Returns the classes that the labels list, then the others in order of name."""
        listed = [name for source in self.sources for name in source.classes]
        order = self.choice.tree.root / CLASS_ORDER_FILE
        if not listed and order.is_file():
            listed = [parse_name(line, str(order)) for _, line in numbered_lines(order)]
        used = {found.name for image in images for found in image.objects}
        return list(dict.fromkeys([*listed, *sorted(used)]))

    def _format(self, reading: Reading) -> str:
        names = dict.fromkeys(source.format for source in self.sources)
        exact = (
            min(reading.dialects.intersection(format_named(name).dialects), default=name)
            for name in names
        )
        return "+".join(exact)


def _identity(item: Item) -> object:
    return item.image or (item.label_file, item.name)


def _named_apart(items: list[Item], root: Path) -> list[Item]:
    """Images that share a name are told apart by their folders."""

    def long_name(item: Item) -> str:
        file = item.image or item.label_file or root
        path = (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()
        return path if item.image or file.stem == item.name else f"{path}/{item.name}"

    counts = Counter(item.name for item in items)
    return [
        item if counts[item.name] == 1 else item._replace(name=long_name(item)) for item in items
    ]


def _read_item(item: Item, reading: Reading) -> LabelledImage:
    image: Path | np.ndarray | None = item.image
    try:
        objects, stated_shape, own_image = item.read(reading)
        image = image if own_image is None else own_image
        check_not_fractions(objects, item.label_file)
        if stated_shape and image is not None:
            objects = in_image_frame(objects, stated_shape, image, item.label_file, reading)
    except InputError as error:
        reading.reject(error)
        objects = []
    return LabelledImage(item.name, image, objects, item.splits, item.label_file is not None)


def _without_claimed(images: list[LabelledImage]) -> list[LabelledImage]:
    """An image with no label file of its name is labelled after all if another file names it."""
    if all(image.labelled for image in images):
        return images
    claimed = {i.image for i in images if i.labelled and isinstance(i.image, Path)}
    return [image for image in images if image.labelled or image.image not in claimed]
