"""Keras layers, usable in any model. All take channels-last maps."""

from kerasrdd.layers.attention import ChannelAttention
from kerasrdd.layers.backbones import build_backbone
from kerasrdd.layers.conv import ConvUnit
from kerasrdd.layers.heads import LightHead
from kerasrdd.layers.his import HISBlock, HISPyramid

__all__ = ["ChannelAttention", "ConvUnit", "HISBlock", "HISPyramid", "LightHead", "build_backbone"]
