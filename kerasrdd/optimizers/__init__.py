"""The default optimiser, and schedules of the learning rate."""

from kerasrdd.optimizers.conv_muon import ConvMuon
from kerasrdd.optimizers.schedules import StepSchedule

__all__ = ["ConvMuon", "StepSchedule"]
