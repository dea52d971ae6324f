"""Saves a dataset in a label format."""

from pathlib import Path

from kerasrdd.data.assembly import as_labelled_image
from kerasrdd.data.dataset import Dataset
from kerasrdd.files import PathLike
from kerasrdd.formats.saving import save_labels


def save_dataset(dataset: Dataset, path: PathLike, format: str) -> list[str]:
    images = [as_labelled_image(sample, dataset.classes) for sample in dataset]
    return save_labels(images, dataset.classes, Path(path).expanduser(), format)
