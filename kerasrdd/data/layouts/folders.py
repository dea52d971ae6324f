"""Datasets with a label file for each image: VOC, HRSC2016, SSDD and DOTA.

A part is a folder of labels with its images beside it. A split is a part's folder, such as
`train`, or every list of that name in an `ImageSets` folder: so VOC2007 and VOC2012 add up.
"""

import re
from collections import defaultdict
from pathlib import Path

from kerasrdd.data.dataset import Dataset
from kerasrdd.data.formats import FORMATS, Format
from kerasrdd.data.images import IMAGE_SUFFIXES, list_files
from kerasrdd.data.layouts.base import Entry, Layout, assemble, by_stem
from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines

IMAGE_FOLDERS = ("allimages", "jpegimages", "images")
CLASS_LIST = re.compile(r".+_(train|val|trainval|test)")  # VOC's lists for classifiers

Files = dict[str, tuple[Path | None, Path | None]]  # by name, the label file and the image


class FolderLayout(Layout):
    @classmethod
    def find(cls, root: Path, folders: list[Path]) -> "FolderLayout | None":
        for candidate in FORMATS:
            named = [folder for folder in folders if folder.name.lower() == candidate.folder]
            files = [file for folder in named for file in list_files(folder, (candidate.suffix,))]
            # The first file that can tell decides: one without objects may be of any format.
            verdicts = (candidate.recognises(file) for file in files)
            if next((verdict for verdict in verdicts if verdict is not None), False):
                return cls(root, candidate, named, folders)
        return None

    def __init__(self, root: Path, kind: Format, labels: list[Path], folders: list[Path]) -> None:
        self.root, self.format = root, kind
        self.parts = {folder.parent: self._index(folder, folders) for folder in labels}
        self.lists: dict[str, list[tuple[Path, Path]]] = defaultdict(list)
        for folder in folders:
            if folder.name.lower() == "imagesets":
                main = folder / "Main"
                for file in list_files(main if main.is_dir() else folder, (".txt",)):
                    if not CLASS_LIST.fullmatch(file.stem):
                        self.lists[file.stem.lower()].append((folder.parent, file))
        self.splits = sorted({*self.lists, *(p.name.lower() for p in self.parts if p != root)})

    def read(self, splits: list[str]) -> Dataset:
        chosen = [files for split in splits for files in self._split(split)]
        entries = [
            Entry(name, image, self.format.read(labels) if labels else [])
            for name, (labels, image) in _merged(chosen or list(self.parts.values())).items()
        ]
        return assemble(entries, self.format.name)

    def _split(self, split: str) -> list[Files]:
        if split in self.lists:
            return [self._listed(home, file) for home, file in self.lists[split]]
        return [part for folder, part in self.parts.items() if folder.name.lower() == split]

    def _listed(self, home: Path, file: Path) -> Files:
        known = _merged([part for at, part in self.parts.items() if at.is_relative_to(home)])
        chosen = {}
        for number, line in numbered_lines(file):
            name = line if line in known else Path(line.replace("\\", "/")).stem
            if name not in known:
                raise InputError(f"{file}: line {number}: no image or labels named {line[:80]!r}")
            chosen[name] = known[name]
        return chosen

    def _index(self, folder: Path, folders: list[Path]) -> Files:
        beside = (f for f in folders if f.parent == folder.parent)
        holders = (f for f in beside if f.name.lower() in IMAGE_FOLDERS)
        images = by_stem(file for holder in holders for file in list_files(holder, IMAGE_SUFFIXES))
        labels = by_stem(list_files(folder, (self.format.suffix,)))
        return {name: (labels.get(name), images.get(name)) for name in sorted({*labels, *images})}


def _merged(parts: list[Files]) -> Files:
    """Joins parts. The official HRSC2016 holds each image twice, with the same labels."""
    merged: Files = {}
    for part in parts:
        for name, files in part.items():
            first, again = merged.setdefault(name, files)[0], files[0]
            if first != again and not (
                first and again and first.read_bytes() == again.read_bytes()
            ):
                raise InputError(
                    f"{again or files[1]}: another image has this name; open one split"
                )
    return merged
