"""Whole training runs, as `kerasrdd train` makes them. Keras loads only as one starts."""

from kerasrdd.training.api import train
from kerasrdd.training.choices import choose_model

__all__ = ["choose_model", "train"]
