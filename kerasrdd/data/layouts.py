"""Opens a folder of labels and images as a dataset."""

from collections.abc import Mapping

from kerasrdd.data.assembly import assemble
from kerasrdd.data.dataset import Dataset
from kerasrdd.files import PathLike
from kerasrdd.formats.base import Boxes
from kerasrdd.formats.layout import Layout


def open_dataset(
    path: PathLike,
    split: str | None = None,
    boxes: Boxes = None,
    *,
    format: str | None = None,
    classes: Mapping[str, str | None] | None = None,
) -> Dataset:
    """Reads and checks the labels of a dataset, whose format is recognised.

    Args:
        path: The dataset's folder, or its one file of labels, or its YOLO YAML file.
        split: A name such as `train`, or several joined by `+`. None is every image.
        boxes: "upright" makes every box its envelope. "oriented" takes COCO's polygons and masks,
            even where they look like those of photographs.
        format: The labels to read, such as "yolo", where the folder holds more than one kind.
        classes: New names for some of the classes. None drops a class's objects.

    Example:
        >>> boats = kerasrdd.open_dataset("boats/", "train", classes={"boat": "ship", "buoy": None})
    """
    dataset = find_layout(path, format).open(split, boxes)
    return dataset.renamed(classes) if classes else dataset


class DatasetLayout(Layout):
    """A dataset's files, from which its splits are opened."""

    def open(self, split: str | None, boxes: Boxes = None) -> Dataset:
        labels = self.read(split, boxes)
        dataset = assemble(labels.images, labels.format, labels.classes)
        dataset.problems = labels.problems
        dataset.coco = labels.truth
        return dataset.as_upright() if boxes == "upright" else dataset


def find_layout(path: PathLike, format: str | None = None) -> DatasetLayout:
    return DatasetLayout(path, format)
