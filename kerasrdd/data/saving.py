"""Saves a dataset in a label format."""

from collections.abc import Sequence
from typing import Protocol

from kerasrdd.data.listed import is_labelled, splits_of
from kerasrdd.data.sample import Sample
from kerasrdd.files import PathLike, expand_home
from kerasrdd.formats.base import LabelledImage
from kerasrdd.formats.objects import LabelledObject
from kerasrdd.formats.saving import save_labels


class DatasetLike(Protocol):
    samples: list[Sample]
    classes: list[str]


def save_dataset(dataset: DatasetLike, path: PathLike, format: str) -> list[str]:
    """Writes labels, images and splits in a new folder. Returns what the format could not hold."""
    images = [_labelled_image(sample, dataset.classes) for sample in dataset.samples]
    losses = save_labels(images, dataset.classes, expand_home(path), format)
    origins = {sample.origin for sample in dataset.samples}
    if any(origin and not origin.labels(dataset.classes).all() for origin in origins):
        losses.append(
            "The combined sets label different classes. Saved as one, each set's images teach "
            "the others' classes as background"
        )
    return losses


def _labelled_image(sample: Sample, classes: Sequence[str]) -> LabelledImage:
    columns = (sample.labels, sample.corners.reshape(-1, 8), sample.difficult, sample.xyxy)
    objects = [
        LabelledObject(classes[label], corners, difficult, xyxy)
        for label, corners, difficult, xyxy in zip(*(c.tolist() for c in columns), strict=True)
    ]
    image = sample.array if sample.path is None else sample.path
    return LabelledImage(sample.name, image, objects, splits_of(sample), is_labelled(sample))
