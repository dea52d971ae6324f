"""Chooses the images to train on and to validate on."""

from typing import NamedTuple

from kerasrdd.data import Dataset
from kerasrdd.data.layouts import find_layout
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.training.recipe import NO_VALIDATION, Recipe

TRAINING_NAMES, VALIDATION_NAMES = ("train", "trainval"), ("val", "valid", "validation")


class Splits(NamedTuple):
    train: Dataset
    val: Dataset | None
    description: str


def choose_splits(data: PathLike, recipe: Recipe) -> Splits:
    """Opens the recipe's splits. With no validation split of its own, a tenth is held out."""
    layout = find_layout(data)
    name = recipe.split or layout.first_split(TRAINING_NAMES)
    if name is None and layout.splits:
        raise InputError(f"{data}: name the split to train on: {', '.join(layout.splits)}")
    train, val = layout.open(name), None
    val_name = recipe.val_split or layout.first_split(VALIDATION_NAMES)
    if val_name not in (None, NO_VALIDATION):
        val = layout.open(val_name)
        shared = {s.image_path() for s in train} & {s.image_path() for s in val}
        if shared and recipe.val_split:
            raise InputError(
                f"the splits {name} and {val_name} overlap in {len(shared)} images, such as "
                f"{min(shared).name}: validation would be meaningless"
            )
        if shared:
            val = None
    if val is None and val_name != NO_VALIDATION:
        (train, val), val_name = train.hold_out(), "held out from it"

    for dataset, use in ((train, "training"), (val, "validation")):
        if dataset is not None:
            for sample in dataset:
                sample.image_path()
            if all(sample.difficult.all() for sample in dataset):
                raise InputError(f"{data}: the {use} images have no labelled objects")
    description = f"{len(train)} images ({name or 'all'})"
    if val is not None:
        description += f", validating on {len(val)} ({val_name})"
    return Splits(train, val, description)
