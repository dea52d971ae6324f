"""Keras layers, usable in any model. All take channels-last maps."""

from kerasrdd.layers.attention import ChannelAttention
from kerasrdd.layers.backbones import build_backbone
from kerasrdd.layers.bands import BandBranch
from kerasrdd.layers.conv import ConvUnit
from kerasrdd.layers.fcos import DistanceHead, FeaturePyramid
from kerasrdd.layers.heads import LightHead, Towers
from kerasrdd.layers.his import HISBlock, HISPyramid
from kerasrdd.layers.rdd import RDDHead, RDDPyramid

__all__ = [
    "BandBranch",
    "ChannelAttention",
    "ConvUnit",
    "DistanceHead",
    "FeaturePyramid",
    "HISBlock",
    "HISPyramid",
    "LightHead",
    "RDDHead",
    "RDDPyramid",
    "Towers",
    "build_backbone",
]
