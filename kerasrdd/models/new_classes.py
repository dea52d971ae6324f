"""Gives a trained model other classes."""

from collections.abc import Sequence

import numpy as np

from kerasrdd.models.detector import Detector
from kerasrdd.names import spellings


def with_classes(source: Detector, classes: Sequence[str]) -> Detector:
    """Returns a copy in which only the scores of classes that `source` lacks start afresh."""
    model = _rebuilt(source, classes)
    known = spellings(model.classes, source.classes)
    new = [model.classes.index(name) for name in known]
    old = [source.classes.index(name) for name in known.values()]
    # A weight belongs to the classes along each axis whose length follows their number.
    resized = model
    if len(model.classes) == len(source.classes):
        resized = _rebuilt(source, [str(number) for number in range(len(model.classes) + 1)])
    for weight, trained, other in zip(model.weights, source.weights, resized.weights, strict=True):
        axes = np.flatnonzero(np.not_equal(trained.shape, other.shape))
        value = trained.numpy()
        if len(axes):
            targets = _places(weight.shape, axes, new, len(model.classes))
            sources = _places(trained.shape, axes, old, len(source.classes))
            kept = value[sources]
            value = np.array(weight.numpy())
            value[targets] = kept
        weight.assign(value)
    if untrained := [name for name in model.classes if name not in known]:
        model.initialised_from += f", with random outputs for {', '.join(untrained)}"
    return model


def _rebuilt(source: Detector, classes: Sequence[str]) -> Detector:
    config = source.get_config()
    config["record"]["classes"] = classes
    return type(source).from_config(config)


def _places(
    shape: Sequence[int], axes: np.ndarray, labels: list[int], class_count: int
) -> tuple[np.ndarray, ...]:
    """Indexes these classes' entries. Along `axes`, the classes repeat for each anchor."""
    indices = [np.arange(length) for length in shape]
    for axis in axes:
        indices[axis] = indices[axis].reshape(-1, class_count)[:, labels].ravel()
    return np.ix_(*indices)
