"""Whole training runs, as `kerasrdd train` makes them. Keras loads only as one starts."""

from kerasrdd.training.choices import choose_model
from kerasrdd.training.job import train

__all__ = ["choose_model", "train"]
