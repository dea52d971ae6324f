"""Which scores a batch's labels say anything about."""

from keras import ops

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.convert import columns
from kerasrdd.data.augment import IGNORED
from kerasrdd.layers.base import Tensor
from kerasrdd.losses.matching import as_slots, learnable

LEAST_SLOPE = 1e-6


def known_background(
    targets: dict[str, Tensor], anchors: Anchors, height: Tensor, width: Tensor, classes: int
) -> Tensor:
    """Returns (B, N, classes): where an anchor without an object may be taught that it has none.

    It may not anywhere within an ignored region, nor for a class that its image is not labelled
    for. A region is ignored for its class in `ignored_labels`, or else for every class.
    """
    regions = targets["labels"] == IGNORED
    boxes = learnable(targets)
    # The column after the classes' own stands for all of them.
    region_labels = targets.get("ignored_labels", -ops.ones_like(targets["labels"]))
    region_labels = ops.where(region_labels < 0, classes, region_labels)
    levels = []
    for stride, rows, cols, _ in anchors.levels(height, width):
        covered = _covered_cells(boxes, regions, region_labels, classes + 1, stride, rows, cols)
        levels.append(~(covered[..., :classes] | covered[..., classes:]))
    known = ops.concatenate(levels, axis=1)
    if "labelled" in targets:
        known = known & ops.cast(targets["labelled"], "bool")[:, None]
    batch, cells, _ = ops.shape(known)
    per_cell = len(anchors.shapes)
    known = ops.broadcast_to(known[:, :, None], (batch, cells, per_cell, classes))
    return ops.reshape(known, (batch, cells * per_cell, classes))


def only_envelopes(labels: Tensor, targets: dict[str, Tensor]) -> Tensor:
    """Returns which of `labels` (B, ...) are of boxes that are a turned object's envelope."""
    flags = ops.cast(targets["envelopes"], "bool")
    slots = as_slots(ops.maximum(labels, 0), ops.shape(flags)[1])
    return ops.take(ops.reshape(flags, (-1,)), slots)


def _covered_cells(
    boxes: Tensor,
    chosen: Tensor,
    channels: Tensor,
    channel_count: int,
    stride: int,
    rows: Tensor,
    cols: Tensor,
) -> Tensor:
    """Returns (B, cells, channels): whether a `chosen` box of that channel holds a cell's centre.

    Each box marks where it starts and ends on each row, and a running sum fills in between. So
    the cost follows boxes times rows, not boxes times cells.
    """
    left, right = _row_spans(boxes, (ops.arange(rows, dtype="float32") + 0.5) * stride)
    limit = ops.cast(cols, "float32")
    first = ops.cast(ops.clip(ops.ceil(left / stride - 0.5), 0, limit), "int32")
    after = ops.cast(ops.clip(ops.floor(right / stride + 0.5), 0, limit), "int32")
    present = ops.cast(chosen[..., None] & (after > first), "float32")

    batch = ops.shape(boxes)[0]
    row_starts = ops.arange(rows, dtype="int32") * (cols + 1)
    places = ops.stack([first + row_starts, after + row_starts], axis=-1)
    places = as_slots(places, rows * (cols + 1)) * channel_count + channels[..., None, None]
    marks = ops.segment_sum(
        ops.reshape(ops.stack([present, -present], axis=-1), (-1,)),
        ops.reshape(places, (-1,)),
        batch * rows * (cols + 1) * channel_count,
    )
    depth = ops.cumsum(ops.reshape(marks, (batch, rows, cols + 1, channel_count)), axis=2)
    return ops.reshape(depth[:, :, :-1] > 0.5, (batch, rows * cols, channel_count))


def _row_spans(boxes: Tensor, heights: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the left and right x (B, G, rows) of boxes at these y. If it misses, they cross."""
    cx, cy, w, h, angle = (column[..., None] for column in columns(boxes))
    cos, sin = ops.cos(angle), ops.sin(angle)
    rise = heights - cy
    # A box is where two strips cross, each |x * slope + offset| <= side / 2.
    lefts, rights = [], []
    for slope, offset, side in ((cos, rise * sin, w), (-sin, rise * cos, h)):
        slope = ops.where(ops.abs(slope) < LEAST_SLOPE, LEAST_SLOPE, slope)
        middle, reach = cx - offset / slope, side / 2 / ops.abs(slope)
        lefts.append(middle - reach)
        rights.append(middle + reach)
    return ops.maximum(*lefts), ops.minimum(*rights)
