"""The names that splits go by, and the folders and lists that make them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

TRAINING_NAMES = ("train", "trainval", "training")
VALIDATION_NAMES = ("val", "valid", "validation")
USUAL_SPLITS = (*TRAINING_NAMES, *VALIDATION_NAMES, "test")
UNSPLIT = "unsplit"  # where a saved dataset keeps the images that are in no usual split

_CONTENT = "(?:images?|imgs?|labels?|annotations?)"
# `val`, `val2017`, `val_images`, `labels-val`, DroneVehicle's `valimgr`, `VisDrone2019-DET-val`.
_SPLIT_FOLDER = re.compile(
    rf"(?:visdrone.*-|{_CONTENT}[-_ ])?({'|'.join(USUAL_SPLITS)})(?:20\d\d|[-_ ]?{_CONTENT}r?)?"
)


@lru_cache(maxsize=4096)
def split_named(name: str) -> str:
    """Returns the usual split that a folder's name stands for, or ""."""
    match = _SPLIT_FOLDER.fullmatch(name.lower())
    return match[1] if match else ""


def split_of(folder: Path, root: Path) -> str:
    """Returns the usual split that a folder lies in, at any depth below `root`, or ""."""
    depth = len(root.parts)
    names = folder.parts[depth:] if folder.parts[:depth] == root.parts else ()
    return next(filter(None, map(split_named, reversed(names))), "")


def synonyms(split: str) -> Sequence[str]:
    for names in (VALIDATION_NAMES, ("train", "training")):
        if split in names:
            return names
    return (split,)


def may_pair(split: str, other: str) -> bool:
    """Whether labels in one split's folder may belong to an image in the other's."""
    return not split or not other or other in synonyms(split)


def split_set(*names: str) -> frozenset[str]:
    return frozenset(filter(None, names))
