"""A list of labelled images, and the ways to feed it to a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.data.augment import Augmentation
from kerasrdd.data.batches import TrainingBatches, WholeImageBatches
from kerasrdd.data.formats.coco import CocoTruth
from kerasrdd.data.sample import Sample
from kerasrdd.data.tiles import TileSampler
from kerasrdd.errors import InputError
from kerasrdd.record import Record


class ModelLike(Protocol):
    record: Record
    anchors: Anchors


@dataclass(eq=False, repr=False)
class Dataset:
    """Labelled images, as `open_dataset` returns them. Slice it for a smaller one."""

    samples: list[Sample]
    classes: list[str]
    format: str
    coco: CocoTruth | None = None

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
        return not any(np.abs(sample.boxes[:, 4]).max(initial=0) > 1e-9 for sample in self)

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

    def labelled_as(self, classes: Sequence[str]) -> list[Sample]:
        """Returns the samples with their labels renumbered, by name, to index `classes`."""
        used = {self.classes[label] for sample in self for label in sample.labels}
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
        `augment=True` turns tiles by any angle, unless the model's boxes are upright.
        Call `model.adapt` first: the scale and tile size are read here.
        """
        from kerasrdd.data import tf_pipeline

        if batch_size < 1:
            raise InputError(f"batch_size must be at least 1, not {batch_size}")
        samples = self.labelled_as(model.record.classes)
        for sample in samples:
            sample.image_path()  # a missing image is reported now, not in the middle of training
        if not augment:
            multiple = model.anchors.size_multiple
            return tf_pipeline.of_images(
                WholeImageBatches(samples, model.record, multiple, batch_size)
            )
        upright = model.anchors.upright
        if augment is True:
            augment = Augmentation(rotation=0) if upright else Augmentation()
        sampler = TileSampler(samples, model.record, augment, upright)
        return tf_pipeline.of_tiles(TrainingBatches(sampler, batch_size, seed))
