"""Converts the RDD authors' PyTorch checkpoints."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.layers import ConvUnit
from kerasrdd.layers.imagenet import StateDict, load_conv
from kerasrdd.layers.resnet import BLOCKS, named_blocks
from kerasrdd.models.pytorch_files import read_checkpoint
from kerasrdd.models.rdd import RDD, SIDES

ANCHOR_ORDERS = ("original", "newer")
DOTA_CLASSES = (
    *("baseball-diamond", "basketball-court", "bridge", "ground-track-field", "harbor"),
    *("helicopter", "large-vehicle", "plane", "roundabout", "ship", "small-vehicle"),
    *("soccer-ball-field", "storage-tank", "swimming-pool", "tennis-court"),
)


class Release(NamedTuple):
    dataset: str
    classes: tuple[str, ...]
    aspects: tuple[float, ...]
    levels: int
    long_side: int | None


# By the channels of the class and box outputs.
RELEASES = {
    (315, 105): Release("DOTA", DOTA_CLASSES, (1, 2, 4, 8), 5, None),
    (24, 120): Release("HRSC2016", ("ship",), (1.5, 3, 5, 8), 5, 768),
    (18, 45): Release("UCAS-AOD", ("car", "plane"), (1, 2), 4, None),
}


def convert_checkpoint(path: PathLike, anchor_order: str) -> RDD:
    """Returns the model in one of the authors' checkpoints. A zipped one needs PyTorch.

    Args:
        anchor_order: "original" or "newer", as the authors' README calls the file. The file
            does not say, and the wrong one gives wrong boxes.
    """
    return from_state(read_checkpoint(Path(path)), anchor_order, Path(path))


def from_state(state: StateDict, anchor_order: str, source: Path) -> RDD:
    """Builds the model that a state dict's shapes describe, and fills it."""
    if anchor_order not in ANCHOR_ORDERS:
        raise InputError(f"the anchor order must be 'original' or 'newer', not {anchor_order!r}")
    # The authors wrap each layer in a `module`, and DataParallel wraps the whole.
    weights = {re.sub(r"(^|(?<=\.))module\.", "", name): value for name, value in state.items()}
    blocks = {re.sub(r"\.(body|downsample).*", "", name) for name in weights}
    counts = tuple(sum(f"backbone.layer{n}." in name for name in blocks) for n in range(1, 5))
    outputs = (weights.get(f"predict.heads_{task}.0.body.3.bias", ()) for task in ("cls", "loc"))
    release = RELEASES.get((len(next(outputs)), len(next(outputs))))
    depth = next((depth for depth, known in BLOCKS.items() if known == counts), None)
    if release is None or depth is None:
        raise InputError(f"{source}: not an RDD checkpoint for DOTA, HRSC2016 or UCAS-AOD")

    settings: dict[str, Any] = {"frozen_stages": 1, "backbone_norm": "frozen", "standardize": False}
    model = RDD(
        release.classes, f"resnet{depth}", None, release.aspects, release.levels, **settings
    )
    try:
        if anchor_order == "original":
            weights |= _reordered_outputs(weights, release.aspects)
        for unit, prefix, index in _units(model, depth):
            norm = None if unit.norm is None else f"{prefix}.{index + 1}"
            load_conv(unit, weights, f"{prefix}.{index}", norm)
    except (KeyError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{source}: a tensor is missing or misshapen: {cause}") from error
    model.record = replace(model.record, long_side=release.long_side)
    model.initialised_from = (
        f"{source.name}, read as RDD's {anchor_order} {release.dataset} weights"
    )
    return model


def _units(model: RDD, depth: int) -> Iterator[tuple[ConvUnit, str, int]]:
    """Yields each convolution with the authors' name for its sequence, and its place there."""
    yield model.backbone.get_layer("stem"), "backbone.head", 0
    for name, block in named_blocks(model.backbone, depth):
        for index, unit in enumerate(block.body):
            yield unit, f"backbone.{name}.body", 3 * index
        if block.shortcut is not None:
            yield block.shortcut, f"backbone.{name}.downsample", 0
    pyramid = model.pyramid
    yield from ((unit, f"extra_layers.{i}", 0) for i, unit in enumerate(pyramid.extras))
    yield from ((unit, f"fpn.link.{i}", 0) for i, unit in enumerate(pyramid.links))
    yield from ((unit, f"fpn.fuse.{i}", 1) for i, unit in enumerate(pyramid.fuses))
    for level, towers in enumerate(model.head.levels):
        for task, tower in (("cls", towers.class_tower), ("loc", towers.box_tower)):
            for index, unit in enumerate(tower):
                yield unit, f"predict.heads_{task}.{level}.body", 3 * index


def _reordered_outputs(weights: StateDict, aspects: tuple[float, ...]) -> dict[str, np.ndarray]:
    """Returns the output layers with their anchors moved from scale-first to aspect-first."""
    anchors = [
        (number, scale, turned)
        for scale in range(len(SIDES))
        for number, aspect in enumerate(aspects)
        for turned in range(1 if aspect == 1 else 2)
    ]
    order = sorted(range(len(anchors)), key=anchors.__getitem__)
    return {
        name: value.reshape(len(order), -1)[order].reshape(value.shape)
        for name, value in weights.items()
        if name.startswith("predict.") and ".body.3." in name
    }
