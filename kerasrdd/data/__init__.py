"""Datasets, images and augmentation. Only `Dataset.pipeline` needs Keras."""

from kerasrdd.data.assembly import make_dataset
from kerasrdd.data.augment import Augmentation
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.layouts import open_dataset
from kerasrdd.data.sample import Sample

__all__ = ["Augmentation", "Dataset", "Sample", "make_dataset", "open_dataset"]
