"""Chooses the images to train on and to validate on."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kerasrdd.data import Dataset, Sample, make_dataset
from kerasrdd.data.combining import combine
from kerasrdd.data.copies import without_copies
from kerasrdd.data.layouts import find_layout
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, list_files
from kerasrdd.formats.splits import TRAINING_NAMES, USUAL_SPLITS, VALIDATION_NAMES
from kerasrdd.imagery.images import IMAGE_SUFFIXES
from kerasrdd.names import class_key, spellings
from kerasrdd.training.recipe import NO_VALIDATION, Recipe, Source

Data = PathLike | Dataset

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 500  # more images would cost time, and tell no more


class Splits(NamedTuple):
    train: Dataset
    val: Dataset | None
    description: str

    def unlearnable(self) -> list[str]:
        """Returns the classes that only the validation images hold."""
        learned = set(map(class_key, self.train.used_classes()))
        wanted = self.val.used_classes() if self.val else set()
        return sorted(name for name in wanted if class_key(name) not in learned)


def choose_splits(data: Sequence[Data], recipe: Recipe, val: Dataset | None = None) -> Splits:
    """Opens each dataset's splits, and combines them. `val` stands in for all their own."""
    sources = _sources(data, recipe)
    if val is not None:
        sources = [(given, replace(source, val_split=NO_VALIDATION)) for given, source in sources]
    parts = [_open(given, source) for given, source in sources]
    splits = parts[0] if len(parts) == 1 else _combined(parts, [source for _, source in sources])
    if val is not None:
        _check_apart(splits.train, val, "the training images and the validation images")
        val = _without_copies(val, splits.train)[0]
        if val is None:
            raise InputError("every validation image is a copy of a training image")
        described = splits.description.replace("without validation", "validating on others")
        splits = Splits(splits.train, val, described)
    if recipe.classes is not None:
        splits = _with_classes(splits, recipe.classes)
    _check_images([*splits.train, *(splits.val or ())])
    for dataset, use in ((splits.train, "training"), (splits.val, "validation")):
        if dataset is not None and all(sample.difficult.all() for sample in dataset):
            names = ", ".join(source.data for _, source in sources)
            raise InputError(f"{names}: the {use} images have no labelled objects")
    return splits


def _check_images(samples: list[Sample]) -> None:
    """A missing or damaged image is reported now, and not hours into the run."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda sample: sample.scene().check(), samples))


def _sources(data: Sequence[Data], recipe: Recipe) -> list[tuple[Data, Source]]:
    """Returns each dataset with how to read it. A recipe's own lie in the one folder given."""
    if recipe.sources:
        if len(data) != 1 or isinstance(data[0], Dataset):
            raise InputError(
                "the recipe lists its datasets, so name the one folder that holds them"
            )
        return [(Path(data[0], source.data), source) for source in recipe.sources]
    if not data:
        raise InputError("there is no dataset to train on")
    shared = Source("", recipe.split, recipe.val_split, recipe.boxes, recipe.format)
    names = ["the dataset" if isinstance(given, Dataset) else str(given) for given in data]
    return [(given, replace(shared, data=name)) for given, name in zip(data, names, strict=True)]


def _open(data: Data, source: Source) -> Splits:
    """With no validation split of its own, a tenth is held out."""
    if source.background:
        train = _background(Path(str(data)).expanduser())
        return Splits(train, None, f"{len(train)} images of background")
    if isinstance(data, Dataset):
        if source.split or source.boxes or source.val_split not in (None, NO_VALIDATION):
            raise InputError("split, val_split and boxes are for a folder, not an open dataset")
        train, train_name, val, val_name = data, None, None, None
    else:
        layout = find_layout(data, source.format)
        train_name = source.split or layout.first_split(TRAINING_NAMES)
        if train_name is None and set(layout.splits) & set(USUAL_SPLITS):
            raise InputError(f"{data}: name the split to train on: {', '.join(layout.splits)}")
        train = layout.open(train_name, source.boxes)
        val_name = source.val_split or layout.first_split(VALIDATION_NAMES)
        val = None if val_name in (None, NO_VALIDATION) else layout.open(val_name, source.boxes)

    if val is not None and source.val_split:
        _check_apart(train, val, f"the splits {train_name or 'all'} and {val_name}")
    elif val is not None and _shared_images(train, val):
        val = None
    val, copies = _without_copies(val, train)
    labelled_images = sum(len(sample.labels) > 0 for sample in train)
    if val is None and source.val_split != NO_VALIDATION and labelled_images > 1:
        train, val = train.hold_out(min(HELD_OUT_SHARE, MOST_HELD_OUT / len(train)))
        val = _without_copies(val, train)[0]
        val_name = "held out from it"

    checked = "without validation" if val is None else f"validating on {len(val)} ({val_name})"
    if copies:
        checked += f"; {copies} validation image(s) are left out, as copies of training images"
    splits = Splits(train, val, f"{len(train)} images ({train_name or 'all'}), {checked}")
    if source.classes is not None:
        splits = _with_classes(splits, source.classes)
    train = replace(splits.train, classes=[*splits.train.classes, *source.absent])
    return splits._replace(train=train)


def _without_copies(val: Dataset | None, train: Dataset) -> tuple[Dataset | None, int]:
    """Returns the validation images that are not trained on, if any, and how many others are."""
    if val is None:
        return None, 0
    fresh = without_copies(val, train)
    return fresh if len(fresh) else None, len(val) - len(fresh)


def _background(folder: Path) -> Dataset:
    images = list_files(folder, IMAGE_SUFFIXES)
    if not images:
        raise InputError(f"{folder}: holds no images")
    nothing: list[list[float]] = [[] for _ in images]
    return make_dataset(images, nothing, nothing)


def _with_classes(splits: Splits, names: dict[str, str]) -> Splits:
    """Keeps the classes in `names`, renamed. The validation images need not have them all."""
    train = splits.train.renamed(names, keep_others=False)
    val = splits.val
    if val is not None:
        present = {name: names[name] for name in spellings(names, val.classes)}
        val = val.renamed(present, keep_others=False)
    return Splits(train, val, splits.description)


def _combined(parts: list[Splits], sources: list[Source]) -> Splits:
    weights = [source.weight for source in sources if source.weight]
    train = combine([part.train for part in parts], weights or None)
    # A set's validation images are labelled for whatever its training images are.
    vals = [
        replace(part.val, classes=list(dict.fromkeys(part.val.classes + part.train.classes)))
        for part in parts
        if part.val is not None
    ]
    val = combine(vals) if vals else None
    if val is not None:
        _check_apart(train, val, "one dataset's training images and another's validation images")
        val = _without_copies(val, train)[0]
    lines = (f"{s.data}: {part.description}" for s, part in zip(sources, parts, strict=True))
    return Splits(train, val, "\n".join(lines))


def _check_apart(train: Dataset, val: Dataset, what: str) -> None:
    if shared := _shared_images(train, val):
        raise InputError(
            f"{what} overlap in {len(shared)} images, such as {shared[0].name}: "
            "validation would be meaningless"
        )


def _shared_images(train: Dataset, val: Dataset) -> list[Sample]:
    seen = set(map(_identity, train))
    return [sample for sample in val if _identity(sample) in seen]


def _identity(sample: Sample) -> object:
    source = sample.source()
    return id(source) if sample.path is None else sample.path.resolve()
