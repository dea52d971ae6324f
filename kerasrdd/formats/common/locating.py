"""Finds the images that belong to label files: by their folders, or by a path that they name."""

import os
import re
from collections import defaultdict
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from kerasrdd.formats.common.tree import Tree, shared_depth
from kerasrdd.formats.splits import may_pair, split_of

USUAL_IMAGE_FOLDERS = ("allimages", "jpegimages", "images", "img", "imgs")
_IMAGE_WORD = re.compile(r"(?i)(all|jpeg)?images?|imgs?")
_LABEL_WORD = re.compile(r"(?i)label(txt|xml|s)?|annotations?|annfiles|^anns?$|^xmls?$")


def is_label_folder(folder: Path) -> bool:
    """Whether it has a name such as `labels`, `labelTxt-v1.5` or `train_annotations`."""
    word = _LABEL_WORD.search(folder.name)
    return word is not None and not re.match(r"(?i)[a-z]{2}", folder.name[word.end() :])


def is_image_folder(folder: Path) -> bool:
    return _IMAGE_WORD.search(folder.name) is not None


def home_of(folder: Path, root: Path) -> Path:
    """Returns the folder that holds both a folder of labels and their images."""
    depth = len(folder.parts) - len(root.parts)
    for above in (folder, *folder.parents)[:depth]:
        if is_label_folder(above):
            return above.parent
    return folder


@lru_cache(maxsize=2**16)
def plain_names(folder: Path) -> tuple[str, ...]:
    """Returns a path without its words for labels and images, which a pair of folders shares."""
    names = (_IMAGE_WORD.sub("", _LABEL_WORD.sub("", name)).lower() for name in folder.parts)
    return tuple(filter(None, names))


def closeness(labels: Path, home: Path, images: Path) -> tuple[int, ...]:
    """Ranks a folder of images as the match of a folder of labels. The greatest is best."""
    own, other = plain_names(labels), plain_names(images)
    return (
        min(shared_depth(labels, images), len(home.parts)),
        own == other,
        len(set(own) & set(other)),
        images.name.lower() in USUAL_IMAGE_FOLDERS,
        is_image_folder(images),
    )


def parts_of(written: str) -> tuple[str, ...]:
    """Returns a path's names, whichever system wrote it."""
    parts = PurePosixPath(written.strip().replace("\\", "/")).parts
    return tuple(part for part in parts if part not in ("/", "//", "..") and part[-1] != ":")


def ending_most_alike(paths: list[Path], written: str) -> list[Path]:
    """Narrows namesakes down to those whose folders are named as in a written path."""
    folders = parts_of(written)[:-1]
    for count in range(1, len(folders) + 1):
        if len(paths) > 1:
            paths = [p for p in paths if p.parent.parts[-count:] == folders[-count:]] or paths
    return paths


class ImageFinder:
    """Finds the images that one label file names, perhaps by their paths on another machine."""

    def __init__(self, tree: Tree, labels: Path) -> None:
        self.tree = tree
        self.folder = labels.parent
        self.base = home_of(labels.parent, tree.root)
        self._homes: dict[str, list[Path]] = {}

    def find(self, written: str, subset: str = "") -> Path | None:
        """Looks in the usual folders, then for the one image nearby whose path ends most alike."""
        text = written.strip().replace("\\", "/")
        for home in self._usual_folders(subset):
            if os.path.isfile(path := home / text):
                return path
        name = (parts_of(written) or ("",))[-1].lower()
        split = split_of(self.folder / subset, self.tree.root)
        alike = [
            path
            for path in self._by_name.get(name, [])
            if may_pair(split, split_of(path.parent, self.tree.root))
        ]
        alike = ending_most_alike(alike, written)
        if len(alike) > 1:
            ranks = [closeness(self.folder / subset, self.base, path.parent) for path in alike]
            best = max(ranks)
            alike = [path for path, rank in zip(alike, ranks, strict=True) if rank == best]
        return alike[0] if len(alike) == 1 else None

    def _usual_folders(self, subset: str) -> list[Path]:
        if subset not in self._homes:
            base = self.base
            homes = (base / subset, base / "images" / subset, base / "images", base)
            self._homes[subset] = [home for home in dict.fromkeys(homes) if os.path.isdir(home)]
        return self._homes[subset]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for folder in nearest_image_folders(self.tree, self.base):
            for path in self.tree.images_in(folder):
                index[path.name.lower()].append(path)
                index[path.stem.lower()].append(path)
        return index


def nearest_image_folders(tree: Tree, folder: Path) -> list[Path]:
    """Returns the folders with images below `folder`, or below the nearest above it with any."""
    return next(filter(None, map(tree.image_folders, (folder, *folder.parents))), [])
