"""Accepts training data in the forms that users bring."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import keras
from keras import ops

from kerasrdd.boxes.convert import UPRIGHT_FORMATS, from_upright
from kerasrdd.data.augment import IGNORED
from kerasrdd.data.batches import CLASS_KEYS, TARGETS
from kerasrdd.data.keras_pipeline import Pipeline
from kerasrdd.errors import InputError
from kerasrdd.layers.base import Tensor
from kerasrdd.models.backend import process_count

FAULTS = {
    "unknown_labels": "labels must be from 0 to {last}, -1 for padding, or -2 to be ignored",
    "fractions": "boxes must be in pixels; these look like fractions of the image's size",
}
LARGEST_FRACTION = 1.5


def standard_targets(targets: Any, box_format: str | None) -> dict[str, Tensor]:
    """Returns `boxes` (B, G, 5), `labels` (B, G) and whichever other `TARGETS` are given."""
    keys = set(targets) if isinstance(targets, Mapping) else set()
    if "boxes" not in keys or not keys & {"labels", "classes"}:
        raise InputError("targets must be a dict with 'boxes' and 'labels', padded with label -1")
    boxes = ops.cast(targets["boxes"], "float32")
    labels = ops.cast(targets["labels" if "labels" in keys else "classes"], "int32")
    if len(boxes.shape) != 3 or boxes.shape[-1] not in (4, 5) or len(labels.shape) != 2:
        raise InputError(
            "boxes must have shape (batch, objects, 5 or 4) and labels (batch, objects); "
            f"got {boxes.shape} and {labels.shape}"
        )
    if boxes.shape[-1] == 4:
        if box_format is None:
            raise InputError(
                "four-column boxes need their format named: "
                f"compile(bounding_box_format=...), one of {', '.join(UPRIGHT_FORMATS)}"
            )
        boxes = from_upright(boxes, box_format, ops)
    extras = {key: targets[key] for key in TARGETS if key in keys - {"boxes", "labels"}}
    return {"boxes": boxes, "labels": labels, **extras}


def loss_targets(targets: dict[str, Tensor], classes: int, trim: bool) -> dict[str, Tensor]:
    """Returns standard targets with difficult objects ignored, and one slot at least.

    `trim` drops the slots that no image uses, which saves time where shapes may vary.
    """
    by_class = {key: targets[key] for key in CLASS_KEYS if key in targets}
    targets = {key: value for key, value in targets.items() if key not in by_class}
    if trim:
        used = ops.cast(ops.any(targets["labels"] != -1, axis=0), "int32")
        count = ops.max(used * (ops.arange(ops.shape(used)[0], dtype="int32") + 1), initial=0)
        targets = {key: value[:, :count] for key, value in targets.items()}
    # Nothing is learned from a faulty label in the steps before the fault is reported.
    labels = targets["labels"]
    faulty = _unknown_labels(labels, classes) | (_in_fractions(targets) & (labels >= 0))
    labels = ops.where(faulty, -1, labels)
    ignored_labels = ops.cast(targets.get("ignored_labels", labels), "int32")
    if "difficult" in targets:
        labels = ops.where(ops.cast(targets["difficult"], "bool") & (labels >= 0), IGNORED, labels)
    return {
        "boxes": ops.pad(targets["boxes"], [(0, 0), (0, 1), (0, 0)]),
        "labels": ops.pad(labels, [(0, 0), (0, 1)], constant_values=-1),
        "ignored_labels": ops.pad(ignored_labels, [(0, 0), (0, 1)], constant_values=-1),
        **by_class,
    }


def faults_of(targets: dict[str, Tensor], classes: int) -> dict[str, Tensor]:
    """Returns whether standard targets have each of the `FAULTS`."""
    unknown = ops.any(_unknown_labels(targets["labels"], classes))
    return {"unknown_labels": unknown, "fractions": _in_fractions(targets)}


def _unknown_labels(labels: Tensor, classes: int) -> Tensor:
    return (labels >= classes) | (labels < IGNORED)


def _in_fractions(targets: dict[str, Tensor]) -> Tensor:
    objects = targets["labels"] >= 0
    in_pixels = ops.max(ops.abs(targets["boxes"][..., :4]), axis=-1) > LARGEST_FRACTION
    return ops.any(objects) & ~ops.any(objects & in_pixels)


def batch_size_of(x: Any) -> int | None:
    """Returns the images in each step of `fit`, if the source declares them. It reads nothing."""
    size = None
    if isinstance(x, Pipeline):
        size = x.batches.image_shape[0]
    elif hasattr(x, "element_spec"):
        size = getattr(keras.tree.flatten(x.element_spec)[0], "shape", [None])[0]
    return size and size * process_count()


def batches(x: Any, y: Any, batch_size: int | None, steps: int | None) -> Iterator[tuple[Any, Any]]:
    """Yields `(images, targets or None)` from arrays, or from any source of batches."""
    source: Any = x
    if hasattr(x, "shape"):
        size = batch_size or 8
        cuts = (slice(start, start + size) for start in range(0, len(x), size))
        source = ((x[cut], y and {key: value[cut] for key, value in y.items()}) for cut in cuts)
    elif isinstance(x, keras.utils.PyDataset):
        source = (x[index] for index in range(steps or len(x)))
    for batch in islice(source, steps):
        yield keras.utils.unpack_x_y_sample_weight(batch)[:2]
