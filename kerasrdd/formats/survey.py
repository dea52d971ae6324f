"""Finds every label file in a folder, and tells labels from a model's results and from strays."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kerasrdd.errors import InputError
from kerasrdd.formats.base import Format, Source
from kerasrdd.formats.common.folders import FolderSource
from kerasrdd.formats.common.locating import home_of
from kerasrdd.formats.common.tree import Tree, head, stem_of
from kerasrdd.formats.splits import USUAL_SPLITS
from kerasrdd.formats.table import FORMATS
from kerasrdd.stamps import is_ours

CLASS_ORDER_FILE = "class-names.txt"
NOT_LABELS = re.compile(
    rf"(?i)(readme.*|licen[sc]e|classes|labels|class-names|{'|'.join(USUAL_SPLITS)})\.txt"
    r"|.*\.aux\.xml"
)
NOT_LABEL_FOLDERS = ("imagesets", "horizontal bounding boxes")  # DIOR-R has turned ones beside it
FILES_TRIED = 1000  # of a folder's files that are named as images are
FILES_ASKED = 5  # of a folder's files, whether they hold detections


class Find(NamedTuple):
    """One file of many images' labels, or one folder's files of a kind."""

    format: Format
    files: list[Path]

    @property
    def place(self) -> Path:
        return self.files[0].parent if len(self.files) > 1 else self.files[0]

    def holds_detections(self) -> bool:
        """Whether it is what a model wrote, and nobody has corrected."""
        if all(map(is_ours, self.files)):
            return True
        is_scored = self.format.holds_detections
        asked = (file for file in self.files if head(file))
        files = [file for file, _ in zip(asked, range(FILES_ASKED), strict=False)]
        return bool(is_scored and files and all(map(is_scored, files)))


def survey(tree: Tree, wanted: Format | None = None) -> list[Find]:
    """Returns the label files in what the user named. Those of no clear format go to `wanted`."""
    finds: list[Find] = []
    unclear: list[list[Path]] = []
    for files in _groups(tree):
        found, rest = _recognise(tree, files)
        finds += found
        if rest:
            unclear.append(rest)
    for files in unclear:
        suffix = files[0].suffix.lower()
        formats = [wanted] if wanted else _nearest_formats(files[0], finds)
        format = next((f for f in formats if f.read and f.suffixes[0] == suffix), None)
        in_label_folder = home_of(files[0].parent, tree.root) != files[0].parent
        if format and (in_label_folder or not any(map(head, files[:FILES_TRIED]))):
            finds.append(Find(format, files))
    return finds


def namesakes_of_images(tree: Tree) -> list[list[Path]]:
    """Returns each folder's files of one suffix that are named as images are."""
    paired = ([file for file in files if file.stem in tree.image_stems] for files in _groups(tree))
    return [files for files in paired if files]


def format_of_file(file: Path, formats: Sequence[Format] | None = None) -> Format | None:
    start, suffix = head(file), file.suffix.lower()
    for format in formats or (f for f in FORMATS.values() if suffix in f.suffixes):
        if format.recognise(file, start):
            return format
    return None


def sources_of(tree: Tree, finds: Sequence[Find]) -> list[Source]:
    """Returns the sources that label files make, in the order of the table."""
    sources: list[Source] = []
    for format in FORMATS.values():
        own = sorted((f for f in finds if f.format is format), key=lambda find: find.files[0])
        files = [file for find in own for file in find.files]
        if files and format.open:
            sources += format.open(tree, files)
        elif files and format.read:
            sources.append(FolderSource(tree, files, format.name, format.read))
    return sources


def _groups(tree: Tree) -> Iterator[list[Path]]:
    """Yields each folder's files of one suffix that might be labels."""
    suffixes = tuple({suffix for format in FORMATS.values() for suffix in format.suffixes})
    for folder, names in tree.names.items():
        inside = [name.lower() for name in folder.parts[len(tree.named.parts) :]]
        if not folder.is_relative_to(tree.named) or any(n in NOT_LABEL_FOLDERS for n in inside):
            continue
        by_suffix = defaultdict(list)
        for name in names:
            if name.lower().endswith(suffixes) and not NOT_LABELS.fullmatch(name):
                by_suffix[name.rpartition(".")[2].lower()].append(folder / name)
        yield from by_suffix.values()


def _recognise(tree: Tree, files: list[Path]) -> tuple[list[Find], list[Path]]:
    """Returns the finds among a folder's files, and the files that might be labels even so.

    Files named as images are take the format of the first that can tell: one of another format
    among them is an error when it is read. The others are each looked at.
    """
    finds: list[Find] = []
    each_image: Format | None = None
    own: list[Path] = []
    unknown: list[Path] = []
    tried = 0
    for file in files:
        is_paired = stem_of(file.name) in tree.image_stems
        if is_paired and (each_image or tried > FILES_TRIED):
            own.append(file)
            continue
        format = _format_if_readable(file)
        tried += is_paired and format is None and bool(head(file))
        if format is None:
            (own if is_paired or not head(file) else unknown).append(file)
        elif not (format.read and format.suffixes[0] == file.suffix.lower()):
            finds.append(Find(format, [file]))
        elif each_image in (None, format) or is_paired:
            each_image = format
            own.append(file)
        else:
            finds.append(Find(format, [file]))
    folder = files[0].parent
    in_label_folder = home_of(folder, tree.root) != folder
    if each_image:
        return [*finds, Find(each_image, own + unknown * in_label_folder)], []
    return finds, [file for file in own if file.stem in tree.image_stems or in_label_folder]


def _format_if_readable(file: Path) -> Format | None:
    try:
        return format_of_file(file)
    except OSError as error:
        raise InputError(f"{file}: can't be read: {error.strerror}") from error


def _nearest_formats(file: Path, finds: list[Find]) -> list[Format]:
    def distance(find: Find) -> int:
        return len(set(find.files[0].parents) ^ set(file.parents))

    return [find.format for find in sorted(finds, key=distance)]
