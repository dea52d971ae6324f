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
FILES_SAMPLED = 50  # of a folder's files, to tell whether they are all in one format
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
        format = next((f for f in formats if f.is_per_image(suffix)), None)
        in_label_folder = home_of(files[0].parent, tree.root) != files[0].parent
        if format and (in_label_folder or not any(map(head, files))):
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

    Where a sample is all in one format, the files that are named as images are take that format
    unseen: one of another is an error when it is read.
    """
    folder, suffix = files[0].parent, files[0].suffix.lower()
    in_label_folder = home_of(folder, tree.root) != folder
    sampled = set(map(_format_if_readable, files[:: len(files) // FILES_SAMPLED + 1])) - {None}
    usual = sampled.pop() if len(sampled) == 1 else None
    finds: list[Find] = []
    by_format: dict[Format, list[Path]] = defaultdict(list)
    unclear = []
    for file in files:
        is_paired = stem_of(file.name) in tree.image_stems
        takes_usual = is_paired and usual and usual.is_per_image(suffix)
        format = usual if takes_usual else _format_if_readable(file)
        if format is None:
            if is_paired or in_label_folder or not head(file):
                unclear.append(file)
        elif format.is_per_image(suffix):
            by_format[format].append(file)
        else:
            finds.append(Find(format, [file]))
    if not by_format:
        paired = [file for file in unclear if stem_of(file.name) in tree.image_stems]
        return finds, paired or [file for file in unclear if in_label_folder and not head(file)]
    max(by_format.values(), key=len).extend(unclear)
    return [*finds, *(Find(format, own) for format, own in by_format.items())], []


def _format_if_readable(file: Path) -> Format | None:
    try:
        return format_of_file(file)
    except OSError as error:
        raise InputError(f"{file}: can't be read: {error.strerror}") from error


def _nearest_formats(file: Path, finds: list[Find]) -> list[Format]:
    def distance(find: Find) -> int:
        return len(set(find.files[0].parents) ^ set(file.parents))

    return [find.format for find in sorted(finds, key=distance)]
