"""What a dataset holds, and what is wrong with it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.data.copies import find_copies
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.listed import is_labelled, splits_of
from kerasrdd.data.sample import Sample
from kerasrdd.data.sheet import spread, write_sheet
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.formats.splits import TRAINING_NAMES, VALIDATION_NAMES
from kerasrdd.imagery.sidecars import listing_folders_once
from kerasrdd.names import class_key

SIZE_PERCENTILES = {"least": 0, "p10": 10, "median": 50, "p90": 90, "most": 100}


@listing_folders_once()
def inspect(dataset: Dataset) -> dict[str, Any]:
    """Returns `format`, `images`, `objects`, `classes`, `sizes` (long sides) and `problems`."""
    labels = np.concatenate([sample.labels for sample in dataset])
    boxes = np.concatenate([sample.boxes for sample in dataset])
    counts = np.bincount(labels, minlength=len(dataset.classes))
    by_class = np.split(boxes[np.argsort(labels), 2:4].max(axis=1), np.cumsum(counts)[:-1])
    return {
        "format": dataset.format,
        "images": len(dataset),
        "objects": len(labels),
        "background_images": sum(not len(sample.labels) for sample in dataset),
        "unlabelled_images": sum(not is_labelled(sample) for sample in dataset),
        "difficult": int(np.concatenate([sample.difficult for sample in dataset]).sum()),
        "boxes": "upright" if dataset.upright else "oriented",
        "classes": dict(zip(dataset.classes, counts.tolist(), strict=True)),
        "sizes": {
            name: _percentiles(sides)
            for name, sides in zip(dataset.classes, by_class, strict=False)
            if len(sides)
        },
        "problems": [
            *dataset.problems,
            *_name_problems(dataset),
            *_problems(dataset, boxes, labels),
            *_copy_problems(dataset),
            *filter(None, [background_notice(dataset)]),
        ],
    }


def background_notice(dataset: Dataset) -> str | None:
    """Says which images are taught as background though nobody labelled them so, if any are."""
    unlabelled = [sample for sample in dataset if not is_labelled(sample)]
    if not unlabelled:
        return None
    return (
        f"{len(unlabelled)} of {len(dataset)} images have no labels, not even empty ones, and are "
        f"taught as background, such as {unlabelled[0].path or unlabelled[0].name}"
    )


def _percentiles(sides: np.ndarray) -> dict[str, float]:
    values = np.percentile(sides, list(SIZE_PERCENTILES.values())).round(1)
    return dict(zip(SIZE_PERCENTILES, values.tolist(), strict=True))


def _copy_problems(dataset: Dataset) -> Iterator[str]:
    """Yields the validation and test images whose pixels are trained on too."""
    training = set(TRAINING_NAMES)
    for split in (*VALIDATION_NAMES, "test"):
        rivals = training - {"trainval"} if split in VALIDATION_NAMES else training
        held = [sample for sample in dataset if split in splits_of(sample)]
        trained = [sample for sample in dataset if held and splits_of(sample) & rivals]
        for sample, original in find_copies(held, trained).items():
            image = sample.path or sample.name
            if splits_of(sample) & rivals:
                yield f"{image}: is in {split}, and in the training split too"
            else:
                yield f"{image}: is in {split}, and is a copy of the training image {original.path}"


def write_label_sheet(path: PathLike, dataset: Dataset) -> bool:
    """Draws some of the images with their labels. Returns whether any could be read."""
    present = [s for s in dataset if s.path is not None or s.array is not None]
    pairs = [
        (
            sample,
            Detections(sample.boxes, np.ones(len(sample.labels)), sample.labels, dataset.classes),
        )
        for sample in spread(present)
        if _can_be_read(sample)
    ]
    if pairs:
        write_sheet(Path(path), pairs)
    return bool(pairs)


def _can_be_read(sample: Sample) -> bool:
    try:
        sample.scene().load()
    except InputError:
        return False
    return True


def _name_problems(dataset: Dataset) -> Iterator[str]:
    alike = defaultdict(list)
    for name in dataset.classes:
        alike[class_key(name)].append(name)
    for names in alike.values():
        if len(names) > 1:
            yield f"the classes {' and '.join(map(repr, names))} may be one class, spelt two ways"


def _problems(dataset: Dataset, boxes: np.ndarray, labels: np.ndarray) -> Iterator[str]:
    sizes = np.full((len(dataset), 2), np.inf)
    for index, sample in enumerate(dataset):
        try:
            scene = sample.scene()
            sizes[index] = scene.shape[::-1]
            scene.check()
        except (InputError, OSError) as error:
            yield str(error)
    counts = [len(sample.labels) for sample in dataset]
    owners, firsts = np.repeat(np.arange(len(dataset)), counts), np.cumsum([0, *counts])
    xyxy = np.concatenate([sample.xyxy for sample in dataset])
    repeated = np.ones(len(boxes), bool)
    repeated[np.unique(np.column_stack([owners, labels, boxes]), axis=0, return_index=True)[1]] = 0
    faults = {
        # VOC's way of counting makes a box of no size one pixel wide.
        "is one pixel wide, or less": boxes[:, 2:4].min(axis=1) <= 1 + 1e-6,
        "lies wholly outside the image": ((xyxy[:, 2:] < 0) | (xyxy[:, :2] > sizes[owners])).any(1),
        "repeats an earlier object": repeated,
    }
    for fault, rows in faults.items():
        for row in np.flatnonzero(rows):
            sample, number = dataset.samples[owners[row]], row - firsts[owners[row]] + 1
            yield f"{sample.path or sample.name}: object {number} {fault}"
