"""A list of labelled images, and the ways to feed it to a model."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, overload

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.convert import alignment
from kerasrdd.data.augment import Augmentation
from kerasrdd.data.batches import Batches, ClassTargets, TrainingBatches, WholeImageBatches
from kerasrdd.data.sample import Origin, Sample
from kerasrdd.data.saving import save_dataset
from kerasrdd.data.tiles import TileSampler
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.formats.coco import CocoTruth
from kerasrdd.imagery.sidecars import listing_folders_once
from kerasrdd.names import class_key, distinct, spellings
from kerasrdd.record import Record

# Objects that mostly follow the image's axes were seen from the side, where there is an up.
SIDE_VIEW_ALIGNMENT, SIDE_VIEW_ROTATION = 0.55, 15.0
CORES_PER_THREAD, MOST_THREADS = 2, 4


class ModelLike(Protocol):
    record: Record
    anchors: Anchors


@dataclass(eq=False, repr=False)
class Dataset:
    """Labelled images, as `open_dataset` returns them. Slice it for a smaller one.

    Attributes:
        problems: What the reader left out, and why.

    Example:
        >>> dataset = kerasrdd.open_dataset("ships/", "train")
        >>> len(dataset), dataset.classes, dataset[0].boxes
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

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Dataset: ...
    def __getitem__(self, index: int | slice) -> Sample | Dataset:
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

    def as_upright(self) -> Dataset:
        """Returns the dataset with each object's upright envelope for its box."""
        return replace(self, samples=[sample.as_upright() for sample in self])

    @listing_folders_once()
    def squared(self) -> Dataset:
        """Returns the dataset as a model sees it: in pixels that are square on the ground."""
        return replace(self, samples=[sample.squared() for sample in self])

    def suited_to(self, anchors: Anchors) -> Dataset:
        """A detector of upright boxes learns envelopes, and is scored on them."""
        return self.as_upright() if anchors.upright and not self.upright else self

    def augmentation(self) -> Augmentation:
        """Returns what suits these images: turning them freely only if they are seen from above."""
        if self.upright:
            return Augmentation(rotation=0)
        side_view = alignment(self._angles()) > SIDE_VIEW_ALIGNMENT
        return Augmentation(rotation=SIDE_VIEW_ROTATION) if side_view else Augmentation()

    def hold_out(self, fraction: float = 0.1, seed: int = 0) -> tuple[Dataset, Dataset]:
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

    def in_fair_order(self) -> Dataset:
        """Shuffles the images, the same way each time, with one of each class at the front."""
        order = np.random.default_rng(0).permutation(len(self))
        leading, others = [], []
        seen: set[int] = set()
        for sample in (self.samples[index] for index in order):
            labels = set(sample.labels[~sample.difficult].tolist())
            if labels - seen:
                leading.append(sample)
            else:
                others.append(sample)
            seen |= labels
        return replace(self, samples=leading + others)

    def labelled_as(self, classes: Sequence[str]) -> list[Sample]:
        """Returns the samples with their labels renumbered, by name, to index `classes`."""
        known = spellings(self.classes, classes)
        if missing := sorted(self.used_classes() - set(known)):
            raise InputError(
                f"the model has no class {', '.join(missing)}; it knows {', '.join(classes)}. "
                "Rename or drop classes with classes= or --classes. "
                "To learn new ones, use kerasrdd.load(..., classes=dataset.classes)"
            )
        numbers = _numbers(self.classes, known, classes)
        return [replace(sample, labels=numbers[sample.labels]) for sample in self]

    def renamed(self, names: Mapping[str, str | None], keep_others: bool = True) -> Dataset:
        """Returns the dataset with classes renamed, merged, or dropped where the name is None.

        Example:
            >>> ships = dataset.renamed({"boat": "ship", "buoy": None})
        """
        given = spellings(self.classes, list(names))
        if unknown := [name for name in names if name not in given.values()]:
            raise InputError(
                f"the dataset has no class {', '.join(map(str, unknown))}; "
                f"it has {', '.join(self.classes) or 'none'}"
            )
        wanted = {old: names[given[old]] for old in given}
        if keep_others:
            wanted = {old: wanted.get(old, old) for old in self.classes}
        kept = {old: new for old, new in wanted.items() if new is not None}
        classes = distinct(kept.values())
        spelt = spellings(kept.values(), classes)
        kept = {old: spelt[new] for old, new in kept.items()}

        numbers = _numbers(self.classes, kept, classes)
        origins = {origin: _renamed(origin, kept) for origin in {s.origin for s in self}}
        samples = [
            replace(sample, labels=numbers[sample.labels], origin=origins[sample.origin])
            for sample in self
        ]
        samples = [sample.only(sample.labels >= 0) for sample in samples]
        coco = self.coco and _renamed_coco(self.coco, kept)
        return replace(self, samples=samples, classes=classes, coco=coco)

    def save(self, path: PathLike, format: str) -> list[str]:
        """Writes the labels, the images and the splits in a new folder, which opens again.

        Args:
            format: "coco", "cvat", "dota", "geojson", "labelme", "label-studio", "voc" or "yolo".

        Returns:
            What the format could not hold, which is also logged.

        Example:
            >>> dataset.save("for-cvat/", format="cvat")
        """
        losses = save_dataset(self, path, format)
        for loss in losses:
            logging.getLogger("kerasrdd").warning("%s: %s", path, loss)
        return losses

    def pipeline(
        self,
        model: ModelLike,
        batch_size: int = 8,
        augment: bool | Augmentation = False,
        seed: int = 0,
        processes: int = 0,
    ) -> Any:
        """Returns a finite `tf.data.Dataset` of `(images, targets)`, as `model` sees images.

        With `augment`, each pass gives new random tiles. Without it, it gives each whole image
        once, scaled and padded as `detect` would; only images of one padded size share a batch.
        `augment=True` stands for `self.augmentation()`. Call `model.adapt` first: the scale and
        tile size are read here. Where Keras is not on TensorFlow, this is a `PyDataset`.
        Tiles are made by a few threads; or, to keep up with a GPU, by so many `processes`.

        Example:
            >>> model.fit(dataset.pipeline(model, batch_size=8, augment=True), epochs=20)
        """
        import keras

        batches = self.batches(model, batch_size, augment, seed)
        workers = min(max((os.cpu_count() or 1) // CORES_PER_THREAD, 1), MOST_THREADS)
        if processes and isinstance(batches, TrainingBatches):
            from kerasrdd.data.tile_processes import BatchesInProcesses

            batches = BatchesInProcesses(batches, processes)
            workers = 2 * processes  # so that each has its next batch waiting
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
        suited = self.squared().suited_to(anchors)
        samples = suited.labelled_as(record.classes)
        if not augment:
            return WholeImageBatches(
                samples, record, anchors.size_multiple, batch_size, suited.upright
            )
        augmentation = suited.augmentation() if augment is True else augment
        sampler = TileSampler(samples, record, augmentation, anchors.upright, seed)
        return TrainingBatches(sampler, ClassTargets(samples, record.classes), batch_size, seed)


def _numbers(old: Sequence[str], new_names: Mapping[str, str], new: Sequence[str]) -> np.ndarray:
    """Returns the new label of each old one, or -1."""
    places = {name: place for place, name in enumerate(new)}
    return np.array([places[new_names[name]] if name in new_names else -1 for name in old], int)


def _renamed(origin: Origin | None, names: Mapping[str, str]) -> Origin | None:
    if origin is None or origin.classes is None:
        return origin
    keys = (class_key(new) for old, new in names.items() if class_key(old) in origin.classes)
    return replace(origin, classes=frozenset(keys))


def _renamed_coco(truth: CocoTruth, names: Mapping[str, str]) -> CocoTruth:
    ids: dict[str, Any] = {}
    for old, category in truth.category_ids.items():
        if old in names:
            ids.setdefault(names[old], category)
    annotations = [
        (row[0], names[row[1]], *row[2:]) for row in truth.annotations if row[1] in names
    ]
    return replace(truth, category_ids=ids, annotations=annotations)
