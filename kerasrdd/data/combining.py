"""Several datasets as one."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from kerasrdd.data.dataset import Dataset
from kerasrdd.data.sample import Origin, Sample
from kerasrdd.errors import InputError
from kerasrdd.names import class_key, distinct


def combine(datasets: Sequence[Dataset], weights: Sequence[float] | None = None) -> Dataset:
    """Returns one dataset of all the images, each remembering what its own set labels.

    A class that a set doesn't list is neither taught nor scored on its images, and a set with
    no classes at all is background. Upright labels teach an oriented model through the envelopes
    of its boxes, where another set has turned labels for the class.

    Args:
        datasets: Their classes are paired by name, whatever the case or punctuation.
        weights: Each set's share of the training tiles. By default the shares follow the root
            of the sets' sizes, so that a small one is not drowned.

    Example:
        >>> boats = kerasrdd.open_dataset("boats/", classes={"boat": "ship"})
        >>> both = kerasrdd.combine([boats, kerasrdd.open_dataset("harbours/")])
    """
    if not datasets or not all(isinstance(dataset, Dataset) for dataset in datasets):
        raise InputError("combine takes a list of datasets, such as open_dataset returns")
    shares = [None] * len(datasets) if weights is None else _checked(weights, len(datasets))
    classes = distinct(name for dataset in datasets for name in dataset.classes)
    samples = []
    for dataset, share in zip(datasets, shares, strict=True):
        samples += _with_origins(dataset, classes, share)
    return Dataset(
        _named_apart(samples),
        classes,
        "+".join(dict.fromkeys(dataset.format for dataset in datasets)),
        problems=[problem for dataset in datasets for problem in dataset.problems],
    )


def _checked(weights: Sequence[float], count: int) -> list[float]:
    if len(weights) != count or not all(0 < weight < math.inf for weight in weights):
        raise InputError(f"give each of the {count} datasets a weight above zero, not {weights}")
    return list(weights)


def _with_origins(dataset: Dataset, classes: list[str], share: float | None) -> list[Sample]:
    """Renumbers a set's samples. One that is a combination already keeps its parts apart."""
    own = Origin(frozenset(map(class_key, dataset.classes)) or None, dataset.upright)
    parts = Counter(sample.origin or own for sample in dataset)
    sizes = {part: part.weight or math.sqrt(count) for part, count in parts.items()}
    total = sum(sizes.values())
    origins = {
        part: replace(part, weight=share * size / total) if share else replace(part)
        for part, size in sizes.items()
    }
    samples = dataset.labelled_as(classes)
    return [replace(sample, origin=origins[sample.origin or own]) for sample in samples]


def _named_apart(samples: list[Sample]) -> list[Sample]:
    """Results are kept by an image's name, and two sets may both have an image `001`."""
    counts = Counter(sample.name for sample in samples)
    return [
        sample if counts[sample.name] == 1 else replace(sample, name=f"{number}/{sample.name}")
        for number, sample in enumerate(samples)
    ]
