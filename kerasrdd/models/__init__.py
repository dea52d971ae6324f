"""The detectors. Importing this lets `keras.saving.load_model` open their files."""

from kerasrdd.quiet import import_keras

import_keras()

from kerasrdd.models.detector import Detector
from kerasrdd.models.fcos import FCOS, HISFCOS
from kerasrdd.models.hisrdd import HISRDD
from kerasrdd.models.loading import load
from kerasrdd.models.pytorch_import import convert_checkpoint
from kerasrdd.models.rdd import RDD
from kerasrdd.models.start import start_from
from kerasrdd.optimizers.conv_muon import ConvMuon

__all__ = [
    "FCOS",
    "HISFCOS",
    "HISRDD",
    "RDD",
    "ConvMuon",
    "Detector",
    "convert_checkpoint",
    "load",
    "start_from",
]
