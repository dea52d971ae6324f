"""Images that are labelled more than once: the labels must agree."""

from pathlib import Path

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.formats.base import Item, Reading, Source
from kerasrdd.formats.objects import LabelledObject
from kerasrdd.formats.splits import USUAL_SPLITS

TOLERANCE = 1.5  # pixels: VOC counts from one, and converters round


def without_repeats(sources: list[Source]) -> list[Source]:
    """Leaves out the sources that only repeat others, and raises if two disagree on an image."""
    if len(sources) == 1:
        return sources
    seen: dict[Path, tuple[Source, Item]] = {}
    repeats = []
    # Of two copies, the one that is cut into splits is kept.
    for source in sorted(sources, key=lambda source: set(source.splits).isdisjoint(USUAL_SPLITS)):
        items = [item for item in source.items((), Reading(lenient=True)) if item.label_file]
        repeated = 0
        for item in items:
            if item.image is None:
                continue
            other, first = seen.setdefault(item.image, (source, item))
            if other is not source:
                check_agreement(first, item, _advice(other, source))
                repeated += 1
        if items and repeated == len(items):
            repeats.append(source)
    return [source for source in sources if source not in repeats]


def _advice(source: Source, other: Source) -> str:
    if source.format == other.format:
        return f"name {source.place} or {other.place}"
    return (
        f"choose with format={source.format!r} or format={other.format!r} "
        f"(--format {source.format} or --format {other.format})"
    )


def check_agreement(item: Item, other: Item, advice: str) -> None:
    try:
        agree = _agree(item.read(Reading()).objects, other.read(Reading()).objects)
    except InputError:
        agree = False
    if not agree:
        raise InputError(
            f"{item.image or item.name}: has different labels in {item.label_file} and in "
            f"{other.label_file}; {advice}"
        )


def _agree(objects: list[LabelledObject], others: list[LabelledObject]) -> bool:
    if [(o.name, o.difficult) for o in objects] != [(o.name, o.difficult) for o in others]:
        return False
    corners = np.reshape([found.corners for found in objects], (-1, 4, 1, 2))
    other_corners = np.reshape([found.corners for found in others], (-1, 1, 4, 2))
    gaps = np.abs(corners - other_corners).max(axis=3)  # whichever corner each starts from
    return bool(max(gaps.min(axis=1).max(initial=0), gaps.min(axis=2).max(initial=0)) <= TOLERANCE)
