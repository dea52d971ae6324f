"""A list of labelled images, and the ways to feed it to a model."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.convert import alignment
from kerasrdd.data.augment import Augmentation
from kerasrdd.data.batches import Batches, TrainingBatches, WholeImageBatches, epoch_length
from kerasrdd.data.sample import Sample
from kerasrdd.data.tiles import TileSampler
from kerasrdd.errors import InputError
from kerasrdd.formats.coco import CocoTruth
from kerasrdd.record import Record

# Objects that mostly follow the image's axes were seen from the side, where there is an up.
SIDE_VIEW_ALIGNMENT, SIDE_VIEW_ROTATION = 0.55, 15.0
CORES_PER_WORKER, MOST_WORKERS = 2, 4


class ModelLike(Protocol):
    record: Record
    anchors: Anchors


@dataclass(eq=False, repr=False)
class Dataset:
    """Labelled images, as `open_dataset` returns them. Slice it for a smaller one.

    Attributes:
        problems: What the reader left out, and why.
    """

    samples: list[Sample]
    classes: list[str]
    format: str
    coco: CocoTruth | None = None
    problems: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __getitem__(self, index: int | slice) -> "Sample | Dataset":
        if isinstance(index, slice):
            return replace(self, samples=self.samples[index])
        return self.samples[index]

    def __repr__(self) -> str:
        objects = sum(len(sample.labels) for sample in self)
        return f"Dataset({self.format}, {len(self)} images, {objects} objects, {self.classes})"

    @property
    def upright(self) -> bool:
        """Whether no labelled box is turned."""
        return bool(np.abs(self._angles()).max(initial=0) < 1e-4)

    def _angles(self) -> np.ndarray:
        return np.concatenate([np.zeros(0), *(sample.boxes[:, 4] for sample in self)])

    def as_upright(self) -> "Dataset":
        """Returns the dataset with each object's upright envelope for its box."""
        return replace(self, samples=[sample.as_upright() for sample in self])

    def suited_to(self, anchors: Anchors) -> "Dataset":
        """A detector of upright boxes learns envelopes, and is scored on them."""
        return self.as_upright() if anchors.upright and not self.upright else self

    def augmentation(self) -> Augmentation:
        """Returns what suits these images: turning them freely only if they are seen from above."""
        if self.upright:
            return Augmentation(rotation=0)
        side_view = alignment(self._angles()) > SIDE_VIEW_ALIGNMENT
        return Augmentation(rotation=SIDE_VIEW_ROTATION) if side_view else Augmentation()

    def hold_out(self, fraction: float = 0.1, seed: int = 0) -> tuple["Dataset", "Dataset"]:
        """Splits at random into the rest and a held-out `fraction`, of one image at least."""
        if len(self) < 2 or not 0 < fraction < 1:
            raise InputError(f"can't hold out {fraction:.0%} of {len(self)} image(s)")
        ordered = sorted(self, key=lambda sample: sample.name)
        shuffled = [ordered[i] for i in np.random.default_rng(seed).permutation(len(self))]
        # The first with objects leads, or a set of mostly background could leave nothing to score.
        first = next((i for i, sample in enumerate(shuffled) if len(sample.labels)), 0)
        shuffled.insert(0, shuffled.pop(first))
        count = min(max(1, round(fraction * len(self))), len(self) - 1)
        return replace(self, samples=shuffled[count:]), replace(self, samples=shuffled[:count])

    def used_classes(self) -> set[str]:
        """Returns the classes that have an object here."""
        return {self.classes[label] for sample in self for label in sample.labels}

    def labelled_as(self, classes: Sequence[str]) -> list[Sample]:
        """Returns the samples with their labels renumbered, by name, to index `classes`."""
        used = self.used_classes()
        if missing := sorted(used - set(classes)):
            raise InputError(
                f"the model has no class {', '.join(missing)}; it knows {', '.join(classes)}. "
                "To learn new classes, use kerasrdd.load(..., classes=dataset.classes)"
            )
        numbers = np.array([classes.index(n) if n in used else -1 for n in self.classes], int)
        return [replace(sample, labels=numbers[sample.labels]) for sample in self]

    def pipeline(
        self,
        model: ModelLike,
        batch_size: int = 8,
        augment: bool | Augmentation = False,
        seed: int = 0,
    ) -> Any:
        """Returns a finite `tf.data.Dataset` of `(images, targets)`, as `model` sees images.

        With `augment`, each pass gives new random tiles. Without it, it gives each whole image
        once, scaled and padded as `detect` would; only images of one padded size share a batch.
        `augment=True` stands for `self.augmentation()`. Call `model.adapt` first: the scale and
        tile size are read here. Where Keras is not on TensorFlow, this is a `PyDataset`.
        """
        import keras

        batches = self.batches(model, batch_size, augment, seed)
        workers = min(max((os.cpu_count() or 1) // CORES_PER_WORKER, 1), MOST_WORKERS)
        if keras.backend.backend() == "tensorflow":
            from kerasrdd.data.tf_pipeline import pipeline

            return pipeline(batches, workers)
        from kerasrdd.data.keras_pipeline import Pipeline

        return Pipeline(batches, workers)

    def batches(
        self, model: ModelLike, batch_size: int, augment: bool | Augmentation, seed: int
    ) -> Batches:
        """Returns the NumPy batches that `pipeline` wraps."""
        if batch_size < 1:
            raise InputError(f"batch_size must be at least 1, not {batch_size}")
        record, anchors = model.record, model.anchors
        suited = self.suited_to(anchors)
        samples = suited.labelled_as(record.classes)
        if not augment:
            return WholeImageBatches(samples, record, anchors.size_multiple, batch_size)
        augmentation = suited.augmentation() if augment is True else augment
        sampler = TileSampler(samples, record, augmentation, anchors.upright, seed)
        return TrainingBatches(sampler, epoch_length(samples, batch_size), batch_size, seed)
