"""The detectors. Importing this lets `keras.saving.load_model` open their files."""

from kerasrdd.models.detector import Detector
from kerasrdd.models.hisrdd import HISRDD
from kerasrdd.models.loading import load
from kerasrdd.models.optimizer import ConvMuon

__all__ = ["HISRDD", "ConvMuon", "Detector", "load"]
