"""Images that a dataset holds twice under one name, as the official HRSC2016 does."""

import filecmp
from collections import defaultdict
from pathlib import Path

from kerasrdd.formats.base import Item

MOST_COMPARED = 8  # namesakes, so that many folders of `0001.jpg` cost no more than their number


def without_copies(items: list[Item]) -> list[Item]:
    """Leaves out those whose image and label file repeat a namesake's, which gains their splits."""
    kept: list[Item] = []
    places: dict[str, list[int]] = defaultdict(list)
    for item in items:
        earlier = places[item.name]
        twin = next((at for at in earlier[:MOST_COMPARED] if _repeats(item, kept[at])), None)
        if twin is None:
            earlier.append(len(kept))
            kept.append(item)
        else:
            kept[twin] = kept[twin]._replace(splits=kept[twin].splits | item.splits)
    return kept


def _repeats(item: Item, other: Item) -> bool:
    if item.label_file == other.label_file and not (item.image and item.image == other.image):
        return False  # two entries of one file
    return _same(item.label_file, other.label_file) and _same(item.image, other.image)


def _same(file: Path | None, other: Path | None) -> bool:
    return file == other or bool(file and other and filecmp.cmp(file, other, shallow=False))
