"""Chooses which of a folder's label files are the dataset's."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.formats.base import Format, Item, Reading, Source
from kerasrdd.formats.common.locating import is_image_folder, is_label_folder
from kerasrdd.formats.common.tree import Tree
from kerasrdd.formats.splits import TRAINING_NAMES, split_named, split_of
from kerasrdd.formats.survey import Find, format_of_file, namesakes_of_images, sources_of, survey
from kerasrdd.formats.table import FORMATS

YAML_SUFFIXES = (".yaml", ".yml")


@dataclass
class Choice:
    """The sources to read.

    Attributes:
        remarks: What was left out, and why.
        elsewhere: The images that are labelled by a source that was not asked for, or by another.
    """

    tree: Tree
    sources: list[Source]
    remarks: list[str] = field(default_factory=list)
    elsewhere: set[Path | None] = field(default_factory=set)

    def is_labelled_otherwise(self, item: Item) -> bool:
        """Whether an image only seems to have no labels, and must not pass for background."""
        return item.label_file is None and item.image in self.elsewhere


def choose_sources(path: Path, wanted: Format | None) -> Choice:
    if path.is_file():
        return _of_file(path, wanted)
    if not path.is_dir():
        raise InputError(f"{path}: no such folder")
    return _of_folder(_tree_around(path), wanted)


def _of_file(file: Path, wanted: Format | None) -> Choice:
    folder = file.parent
    if file.suffix.lower() in YAML_SUFFIXES:  # it describes its folder
        if wanted not in (None, FORMATS["yolo"]):
            return _of_folder(Tree(folder), wanted)
        tree = Tree(folder)
        finds = [f for f in survey(tree) if f.files[0].suffix.lower() not in YAML_SUFFIXES]
        return _among(tree, [*finds, Find(FORMATS["yolo"], [file])], FORMATS["yolo"])
    by_suffix = [f for f in FORMATS.values() if file.suffix.lower() in f.suffixes and not f.read]
    format = wanted or format_of_file(file) or format_of_file(file, _whole_file_formats())
    format = format or next(iter(by_suffix), None)  # whose reader says what is wrong with it
    if format is None or format.read:
        raise InputError(f"{file}: name the folder of the dataset")
    named_folder = folder if folder.name else folder.absolute()
    tree = Tree(named_folder.parent if is_label_folder(named_folder) else folder, file)
    file = named_folder / file.name if is_label_folder(named_folder) else file
    return Choice(tree, sources_of(tree, [Find(format, [file])]))


def _whole_file_formats() -> list[Format]:
    return [format for format in FORMATS.values() if not format.read]


def _tree_around(folder: Path) -> Tree:
    """A folder of labels may be named alone, to choose it over others of the same images."""
    tree = Tree(folder)
    if is_label_folder(folder) and not tree.images:
        beside = (entry for entry in os.scandir(folder.parent) if entry.is_dir())
        if any(is_image_folder(Path(entry.name)) for entry in beside):
            return Tree(folder.parent, folder)
    return tree


def _of_folder(tree: Tree, wanted: Format | None) -> Choice:
    finds = survey(tree, wanted)
    if wanted and not any(find.format is wanted for find in finds):
        # The user's word is taken for the format of files that don't look like it.
        groups = namesakes_of_images(tree) if wanted.read else []
        forced = [Find(wanted, g) for g in groups if g[0].suffix.lower() == wanted.suffixes[0]]
        taken = {file for find in forced for file in find.files}
        finds = [*forced, *(find for find in finds if taken.isdisjoint(find.files))]
    return _among(tree, finds, wanted)


def _among(tree: Tree, finds: list[Find], wanted: Format | None) -> Choice:
    guessed = (
        [find.holds_detections() for find in finds] if len(finds) > 1 else [False] * len(finds)
    )
    labels = [find for find, is_guess in zip(finds, guessed, strict=True) if not is_guess]
    guesses = [find for find, is_guess in zip(finds, guessed, strict=True) if is_guess]
    choice = _without_guesses(
        tree,
        [find for find in labels if wanted in (None, find.format)],
        [find for find in guesses if wanted in (None, find.format)],
    )
    if not choice.sources:
        others = ", ".join(dict.fromkeys(f.format.name for f in finds if f.format is not wanted))
        expected = f"Expected those of {', '.join(sorted(FORMATS))}"
        if suspect := next(iter(namesakes_of_images(tree)), None):
            expected += f". To see what is wrong with {suspect[0]}, give its format= (--format)"
        hint = f"It holds {others}" if wanted and others else expected
        kind = f"{wanted.name} labels" if wanted else "labels"
        raise InputError(f"{tree.named}: found no {kind} that can be read. {hint}")
    if len(choice.sources) > 1:
        _leave_out_imageless(choice)
    # Only a file for each image leaves gaps that another format's files may fill.
    unwanted = [find for find in labels if wanted not in (None, find.format) and find.format.read]
    others_found = [s for find in unwanted for s in _sources_if_sound(tree, find)]
    if len(choice.sources) + len(others_found) > 1:
        for source in (*choice.sources, *others_found):
            choice.elsewhere |= _labelled_images(source)
    return choice


def _without_guesses(tree: Tree, labels: list[Find], guesses: list[Find]) -> Choice:
    """A model's results are read if they are all there is, or are the only training split."""
    sources = sources_of(tree, labels)
    if not guesses:
        return Choice(tree, sources)
    if not sources:
        return Choice(tree, sources_of(tree, labels + guesses))
    if all(set(source.splits).isdisjoint(TRAINING_NAMES) for source in sources):
        training = [find for find in guesses if _is_for_training(find, tree)]
        guesses = [find for find in guesses if find not in training]
        sources = sources_of(tree, labels + training) if training else sources
    quiet = Reading(lenient=True)
    read = {item.label_file for source in sources for item in source.items((), quiet)}
    left_out = (find for find in guesses if read.isdisjoint(find.files))
    remarks = [f"{find.place}: left out, as it holds a model's detections" for find in left_out]
    return Choice(tree, sources, remarks)


def _is_for_training(find: Find, tree: Tree) -> bool:
    file = find.files[0]
    split = split_named(file.stem.removeprefix("instances_")) or split_of(file.parent, tree.root)
    return split in TRAINING_NAMES


def _leave_out_imageless(choice: Choice) -> None:
    """Labels of no image here, beside labels of some, were left behind by something else."""
    strays = [source for source in choice.sources if _has_no_images(source)]
    if len(strays) < len(choice.sources):
        choice.sources = [source for source in choice.sources if source not in strays]
        choice.remarks += [f"{s.place}: left out, as it labels no image here" for s in strays]


def _has_no_images(source: Source) -> bool:
    """A source that can't be read is kept, to be reported; so is one that holds its images."""
    reading = Reading(lenient=True)
    items = [item for item in source.items((), reading) if item.label_file]
    if any(item.image for item in items) or (reading.faults and not items):
        return False
    contents = reading.each("", enumerate(items[:1]), lambda item, _: item.read(reading))
    return all(found.image is None for found in contents)


def _sources_if_sound(tree: Tree, find: Find) -> list[Source]:
    """The faults of labels that were not asked for are nobody's concern."""
    try:
        return sources_of(tree, [find])
    except InputError:
        return []


def _labelled_images(source: Source) -> set[Path | None]:
    return {item.image for item in source.items((), Reading(lenient=True)) if item.label_file}
