"""Makes a dataset of labelled objects, whether files or a user's own arrays gave them."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.boxes.convert import UPRIGHT_FORMATS, bounds, from_corners, from_upright, to_corners
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.listed import ListedSample
from kerasrdd.data.sample import Sample
from kerasrdd.errors import InputError
from kerasrdd.files import check_file
from kerasrdd.formats.base import LabelledImage
from kerasrdd.formats.common.frames import check_not_fractions
from kerasrdd.formats.objects import LabelledObject, as_quadrilaterals
from kerasrdd.imagery.arrays import as_array

OBJECTS_PER_CHUNK = 4096  # keeps NumPy's temporaries in the CPU's cache


def assemble(
    entries: Sequence[LabelledImage], label_format: str, classes: Sequence[str] = ()
) -> Dataset:
    """Returns a dataset. By default its classes are those that it holds, in order of name."""
    objects = [found for entry in entries for found in entry.objects]
    names = list(dict.fromkeys(classes)) or sorted({found.name for found in objects})
    numbers = {name: number for number, name in enumerate(names)}
    corners = as_quadrilaterals([found.corners for found in objects])
    chunks = np.array_split(corners, len(corners) // OBJECTS_PER_CHUNK + 1)
    boxes, xyxy = np.concatenate([from_corners(chunk) for chunk in chunks]), bounds(corners)
    for row, found in enumerate(objects):
        if found.xyxy is not None:
            xyxy[row] = found.xyxy
    labels = np.array([numbers[found.name] for found in objects], int)
    difficult = np.array([found.difficult for found in objects], bool)
    limits = pairwise(np.cumsum([0, *(len(entry.objects) for entry in entries)]).tolist())
    samples: list[Sample] = [
        ListedSample(
            entry.name,
            entry.image if isinstance(entry.image, Path) else None,
            corners[start:end],
            boxes[start:end],
            xyxy[start:end],
            labels[start:end],
            difficult[start:end],
            array=None if isinstance(entry.image, Path) else entry.image,
            splits=entry.splits,
            labelled=entry.labelled,
        )
        for entry, (start, end) in zip(entries, limits, strict=True)
    ]
    return Dataset(samples, names, label_format)


def make_dataset(
    images: Sequence[Any],
    boxes: Sequence[Any],
    labels: Sequence[Any],
    classes: Sequence[str] = (),
    box_format: str | None = None,
) -> Dataset:
    """Returns a dataset of your own images and labels. Each argument has an entry for each image.

    Args:
        images: Paths, or RGB arrays.
        boxes: In pixels: (N, 5) boxes, (N, 4, 2) corners, or (N, 4) in `box_format`.
        labels: Class names, or indices into `classes`.
        box_format: "xyxy", "xywh", "center_xywh" or "yxyx".

    Example:
        >>> kerasrdd.make_dataset(["harbour.jpg"], [[[120, 80, 60, 14, 0.4]]], [["ship"]])
    """
    if not len(images) == len(boxes) == len(labels) > 0:
        raise InputError(
            f"images, boxes and labels differ in length: {list(map(len, (images, boxes, labels)))}"
        )
    entries = []
    for number, image in enumerate(images):
        path = Path(image).expanduser() if isinstance(image, str | os.PathLike) else None
        if path:
            check_file(path)
        try:
            corners = _corners(np.asarray(boxes[number], float), box_format)
            names = [_name(label, list(classes)) for label in labels[number]]
            if len(names) != len(corners):
                raise ValueError(f"{len(corners)} boxes, but {len(names)} labels")
        except (ValueError, TypeError) as error:
            raise InputError(f"{path or f'image {number}'}: {error}") from error
        objects = list(map(LabelledObject, names, corners, strict=True))
        check_not_fractions(objects, path or f"image {number}")
        entries.append(
            LabelledImage(path.stem if path else str(number), path or as_array(image), objects)
        )
    if len({entry.name for entry in entries}) < len(entries):
        entries = [entry._replace(name=f"{i}_{entry.name}") for i, entry in enumerate(entries)]
    return assemble(entries, "custom", classes)


def _corners(shapes: np.ndarray, box_format: str | None) -> list[list[float]]:
    if shapes.shape[1:] == (4,):
        if box_format is None:
            raise ValueError(f"four-column boxes need box_format: {', '.join(UPRIGHT_FORMATS)}")
        shapes = from_upright(shapes, box_format)
    if shapes.shape[1:] not in ((4, 2), (8,)):
        shapes = to_corners(shapes)
    if not np.isfinite(shapes).all():
        raise ValueError("a corner is not a finite number")
    return shapes.reshape(-1, 8).tolist()


def _name(label: Any, classes: list[str]) -> str:
    if isinstance(label, str):
        if classes and label not in classes:
            raise ValueError(f"the label {label!r} is not one of classes")
        return str(label)
    if label not in range(len(classes)):
        raise ValueError(f"the label {label} is not an index into the {len(classes)} classes given")
    return classes[int(label)]
