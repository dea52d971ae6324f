"""Datasets with a label file for each image.

A part is a folder of labels with its images, in it or beside it. A split is a part's folder, such
as `train`, or every list of that name in an `ImageSets` folder: so VOC2007 and VOC2012 add up.
"""

import filecmp
import re
from collections import defaultdict
from pathlib import Path

from kerasrdd.data.assembly import assemble
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.layouts import per_image
from kerasrdd.data.layouts.base import Layout, Pair
from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines
from kerasrdd.formats.splits import USUAL_SPLITS
from kerasrdd.formats.tree import Tree, by_stem
from kerasrdd.imagery.images import IMAGE_SUFFIXES

BENCHMARK_FOLDERS = ("annotations", *per_image.DOTA_FOLDERS)
OTHER_FOLDERS = ("labels", "ann", "xml", "xmls")
IMAGE_FOLDERS = ("allimages", "jpegimages", "images", "img", "imgs")
DIOR_FOLDER = "Oriented Bounding Boxes"  # beside a folder of upright ones
CLASS_LIST = re.compile(r".+_(train|val|trainval|test)")  # VOC's lists for classifiers

Part = dict[str, Pair]  # by the files' stem
Files = dict[Path, tuple[list[Path], list[Path]]]  # by part: label files and images


class FolderLayout(Layout):
    @classmethod
    def find(cls, tree: Tree, names: tuple[str, ...]) -> "FolderLayout | None":
        """Looks in the folders of these names."""
        for name in names:
            named = [f for f in tree.folders() if f.name.lower() == name and f != tree.root]
            for suffix in per_image.SUFFIXES if named else ():
                files: Files = {}
                for folder in named:
                    files |= _named_parts(tree, folder, suffix)
                if layout := cls._recognise(tree, files):
                    return layout
        return None

    @classmethod
    def find_loose(cls, tree: Tree) -> "FolderLayout | None":
        """Looks for label files that lie among their images, as labelling tools save them."""
        for suffix in per_image.SUFFIXES:
            files: Files = {}
            for folder in tree.folders():
                if labels := per_image.label_files(tree.files_in(folder, (suffix,))):
                    images = tree.files_in(folder, IMAGE_SUFFIXES) or [
                        image
                        for holder in _image_folders(tree, folder)
                        for image in tree.files_below(holder, IMAGE_SUFFIXES)
                    ]
                    inner = folder.name.lower() in IMAGE_FOLDERS and folder != tree.root
                    files[folder.parent if inner else folder] = labels, images
            # Files that are named as no image is, such as a run's settings, are something else.
            paired = {
                part: (labels, images)
                for part, (labels, images) in files.items()
                if {file.stem for file in labels} & {file.stem for file in images}
            }
            if layout := cls._recognise(tree, paired or files):
                return layout
        return None

    @classmethod
    def _recognise(cls, tree: Tree, files: Files) -> "FolderLayout | None":
        kind = per_image.recognise([file for labels, _ in files.values() for file in labels], tree)
        return cls(tree, kind, files) if kind else None

    def __init__(self, tree: Tree, kind: per_image.Format, files: Files) -> None:
        self.root, self.format = tree.root, kind
        self.parts = {folder: _paired(*both) for folder, both in files.items()}
        self.lists: dict[str, list[tuple[Path, Path]]] = defaultdict(list)
        for folder in tree.folders():
            if folder.name.lower() == "imagesets" or folder == self.root / "Main":
                main = folder / "Main"
                for file in tree.files_below(main if main.is_dir() else folder, (".txt",)):
                    if not CLASS_LIST.fullmatch(file.stem):
                        self.lists[file.stem.lower()].append((folder.parent, file))
        folders = (part.name.lower() for part in self.parts if part != self.root)
        self.splits = sorted({*self.lists, *folders})

    def read(self, splits: list[str]) -> Dataset:
        chosen = [part for split in splits for part in self._split(split)]
        pairs = _merged(chosen or list(self.parts.values()))
        entries = self.entries(pairs, self.format.read)
        kind = min(self.notes.formats - {self.format.name}, default=self.format.name)
        return assemble(entries, kind, self.format.classes)

    def _split(self, split: str) -> list[Part]:
        if split in self.lists:
            return [self._listed(home, file) for home, file in self.lists[split]]
        return [part for folder, part in self.parts.items() if folder.name.lower() == split]

    def _listed(self, home: Path, file: Path) -> Part:
        known = defaultdict(list)
        for name, pair in _merged([p for at, p in self.parts.items() if at.is_relative_to(home)]):
            known[name].append(pair)
        chosen = {}
        for number, line in numbered_lines(file):
            name = line if line in known else Path(line.replace("\\", "/")).stem
            if len(known.get(name, ())) != 1:
                amount = "several images" if name in known else "no image or labels"
                raise InputError(f"{file}: line {number}: {amount} named {line[:80]!r}")
            chosen[name] = known[name][0]
        return chosen


def _named_parts(tree: Tree, folder: Path, suffix: str) -> Files:
    """Returns a label folder's one part, or those of its subfolders such as `labels/train`."""
    home = folder.parent
    holders = _image_folders(tree, home)
    if folder / DIOR_FOLDER in tree.names:
        folder /= DIOR_FOLDER
    splits = [f.name for f in tree.names if f.parent == folder and f.name.lower() in USUAL_SPLITS]
    files: Files = {}
    for split in splits or [""]:
        labels = per_image.label_files(tree.files_below(folder / split, (suffix,)))
        images = [i for at in holders for i in tree.files_below(at / split, IMAGE_SUFFIXES)]
        nearby = (folder / split, home / split)
        images = images or [i for at in nearby for i in tree.files_in(at, IMAGE_SUFFIXES)]
        files[home / split] = labels, images
    return files


def _image_folders(tree: Tree, home: Path) -> list[Path]:
    inside = [folder for folder in tree.names if folder.parent == home and folder != home]
    exact = [folder for folder in inside if folder.name.lower() in IMAGE_FOLDERS]
    return exact or [folder for folder in inside if folder.name.lower().startswith(IMAGE_FOLDERS)]


def _paired(label_files: list[Path], image_files: list[Path]) -> Part:
    labels, images = by_stem(label_files), by_stem(image_files)
    return {name: (labels.get(name), images.get(name)) for name in sorted({*labels, *images})}


def _merged(parts: list[Part]) -> list[tuple[str, Pair]]:
    """Joins parts, leaving out copies: the official HRSC2016 holds each image twice."""
    if len(parts) == 1:
        return list(parts[0].items())
    merged: dict[str, list[Pair]] = defaultdict(list)
    for part in parts:
        for name, pair in part.items():
            if not any(all(map(_same, pair, other)) for other in merged[name]):
                merged[name].append(pair)
    return [(name, pair) for name, pairs in merged.items() for pair in pairs]


def _same(file: Path | None, other: Path | None) -> bool:
    return file == other or bool(file and other and filecmp.cmp(file, other, shallow=False))
