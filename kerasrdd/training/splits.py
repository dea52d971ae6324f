"""Chooses the images to train on and to validate on."""

import hashlib
from typing import NamedTuple

from kerasrdd.data import Dataset, Sample
from kerasrdd.data.layouts import find_layout
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.formats.splits import TRAINING_NAMES, USUAL_SPLITS, VALIDATION_NAMES
from kerasrdd.training.recipe import NO_VALIDATION, Recipe

MOST_HELD_OUT = 500  # more images would cost time, and tell no more


class Splits(NamedTuple):
    train: Dataset
    val: Dataset | None
    description: str

    def unlearnable(self) -> list[str]:
        """Returns the classes that only the validation images hold."""
        return sorted(self.val.used_classes() - self.train.used_classes()) if self.val else []

    def fingerprint(self) -> str:
        """Tells one set of labelled images from another, wherever its folder has moved."""
        rows = [
            sorted((s.name, sorted(part.classes[label] for label in s.labels)) for s in part)
            for part in (self.train, self.val)
            if part is not None
        ]
        return hashlib.sha256(repr(rows).encode()).hexdigest()[:16]


def choose_splits(data: PathLike | Dataset, recipe: Recipe, val: Dataset | None = None) -> Splits:
    """Opens the recipe's splits. With no validation split of its own, a tenth is held out."""
    name, val_name, chosen = (
        None,
        "given" if val else recipe.val_split,
        bool(val or recipe.val_split),
    )
    if isinstance(data, Dataset):
        if recipe.split or recipe.boxes or recipe.val_split not in (None, NO_VALIDATION):
            raise InputError("split, val_split and boxes are for a folder, not an open dataset")
        train, data = data, "the dataset"
    else:
        layout = find_layout(data)
        name = recipe.split or layout.first_split(TRAINING_NAMES)
        if name is None and set(layout.splits) & set(USUAL_SPLITS):
            raise InputError(f"{data}: name the split to train on: {', '.join(layout.splits)}")
        train, val_name = (
            layout.open(name, recipe.boxes),
            val_name or layout.first_split(VALIDATION_NAMES),
        )
        if val is None and val_name not in (None, NO_VALIDATION):
            val = layout.open(val_name, recipe.boxes)
    if val is not None:
        seen = set(map(_identity, train))
        if shared := [sample for sample in val if _identity(sample) in seen]:
            if chosen:
                raise InputError(
                    f"the splits {name or 'all'} and {val_name} overlap in {len(shared)} images, "
                    f"such as {shared[0].name}: validation would be meaningless"
                )
            val = None
    if val is None and val_name != NO_VALIDATION and sum(len(s.labels) > 0 for s in train) > 1:
        train, val = train.hold_out(min(0.1, MOST_HELD_OUT / len(train)))
        val_name = "held out from it"

    for dataset, use in ((train, "training"), (val, "validation")):
        if dataset is not None:
            for sample in dataset:
                sample.source()  # a missing image is reported now
            if all(sample.difficult.all() for sample in dataset):
                raise InputError(f"{data}: the {use} images have no labelled objects")
    checked = "without validation" if val is None else f"validating on {len(val)} ({val_name})"
    return Splits(train, val, f"{len(train)} images ({name or 'all'}), {checked}")


def _identity(sample: Sample) -> object:
    source = sample.source()
    return id(source) if sample.path is None else sample.path.resolve()
