"""All of `detect` for one batch as a TensorFlow graph: scaling, the network, decoding and NMS.

It keeps to plain operations, so that ONNX, OpenVINO and LiteRT can each take it whole.
"""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import tensorflow as tf
from keras import ops

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.convert import canonical, envelopes
from kerasrdd.boxes.overlap import paired_iou
from kerasrdd.layers.conv import EXPORTING
from kerasrdd.record import Record

INPUT, OUTPUTS = "images", ("boxes", "confidence", "labels", "num_detections")
PER_TURN = 32
Runner = Callable[[np.ndarray], dict[str, np.ndarray]]  # an export, loaded
ImageSize = tuple[int, int] | None


class Exportable(Protocol):
    record: Record
    anchors: Anchors
    weights: list[Any]

    def forward(self, images: Any) -> dict[str, Any]: ...


def traced(network: Callable[[Any], dict[str, Any]], images: tf.Tensor) -> dict[str, Any]:
    """Calls a network in the form that suits export."""
    token = EXPORTING.set(True)
    try:
        return network(images)
    finally:
        EXPORTING.reset(token)


def detection_graph(model: Exportable) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
    """Returns a function from 8-bit (B, H, W, channels) to `OUTPUTS`, in the images' pixels."""
    record, anchors = model.record, model.anchors

    def detect(images: tf.Tensor) -> dict[str, tf.Tensor]:
        batch, height, width, _ = ops.shape(images)
        pixels, scale = tf.cast(images, tf.float32), record.scale
        if record.long_side:
            longest = max(height, width) if images.shape[1] else tf.maximum(height, width)
            scale = record.long_side / (
                longest if images.shape[1] else tf.cast(longest, tf.float32)
            )
        if record.long_side or record.scale != 1:
            pixels = tf.round(_resized(_resized(pixels, scale, 1), scale, 2))
        _, height, width, _ = ops.shape(pixels)
        bottom, right = (_padding(side, anchors.size_multiple) for side in (height, width))
        pixels = tf.pad(pixels, [(0, 0), (0, bottom), (0, right), (0, 0)])
        # LiteRT's converter forgets the number of channels in padding.
        pixels = tf.reshape(pixels, (batch, height + bottom, width + right, record.channels))
        outputs = traced(model.forward, pixels)

        logits, offsets = outputs["logits"], outputs["offsets"]
        scores = anchors.score(logits, offsets[:, :, None], ops)
        found = tf.where(scores > record.threshold)
        scores, order = tf.math.top_k(tf.gather_nd(scores, found), tf.shape(found)[0])
        # A last row, which is never kept, spares runtimes empty tensors: some mishandle them.
        found = tf.concat([tf.gather(found, order), [[0, 0, 0]]], 0)
        scores = tf.concat([scores, [0.0]], 0)
        image, number, label = (tf.cast(found[:, column], tf.int32) for column in range(3))
        located = anchors.locate(number, height + bottom, width + right, ops)
        boxes = anchors.decode(tf.gather_nd(offsets, found[:, :2]), located, ops)
        kept = _greedy_nms(boxes, image * len(record.classes) + label, record.nms_threshold)
        if len(record.classes) > 1:
            kept = _greedy_nms(boxes, image, record.twin_threshold, among=kept)
        boxes = canonical(tf.concat([boxes[:, :4] / scale, boxes[:, 4:]], 1), ops)
        return _padded(kept, image, batch, [boxes, scores, label])

    return detect


def _padding(side: Any, multiple: int) -> Any:
    return (side + multiple - 1) // multiple * multiple - side


def _resized(pixels: tf.Tensor, scale: Any, axis: int) -> tf.Tensor:
    """Resizes along one axis as `scale_image` does.

    Area and linear resizing are both the mean over a span about each new pixel's centre: as
    wide as that pixel when shrinking, and one old pixel wide when enlarging.
    """
    length = ops.shape(pixels)[axis]
    if isinstance(length, int):
        count = max(round(length * scale), 1)
    else:
        count = tf.cast(tf.maximum(tf.round(tf.cast(length, tf.float32) * scale), 1), tf.int32)
    centres = (tf.cast(tf.range(count), tf.float32) + 0.5) / scale
    half, limit = tf.maximum(0.5 / scale, 0.5), tf.cast(length, tf.float32)
    start = tf.minimum(tf.maximum(centres - half, 0), limit - 1e-2)
    end = tf.minimum(centres + half, limit)
    taps = math.ceil(max(1 / scale, 1)) + 1 if isinstance(scale, int | float) else None
    first, shape = tf.floor(start), [-1, *[1] * (3 - axis)]

    def term(step: Any) -> tf.Tensor:
        cell = first + step
        weight = tf.maximum(tf.minimum(cell + 1, end) - tf.maximum(cell, start), 0) / (end - start)
        source = tf.cast(tf.minimum(cell, limit - 1), tf.int32)
        return tf.gather(pixels, source, axis=axis) * tf.reshape(weight, shape)

    if taps:
        return sum(map(term, range(1, taps)), term(0))
    total = term(0.0)
    return tf.while_loop(
        lambda step, _: step < 2 * half + 1,
        lambda step, so_far: (step + 1, so_far + term(step)),
        (1.0, total),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, None, None, pixels.shape[3]])),
    )[1]


def _greedy_nms(
    boxes: tf.Tensor, groups: tf.Tensor, threshold: float, among: tf.Tensor | None = None
) -> tf.Tensor:
    """Returns which of the boxes, best first, are kept: never the last. Groups don't compete.

    Each turn, the best box still waiting meets its next few neighbours. Every tensor keeps its
    shape from turn to turn, as LiteRT needs.
    """
    # Not a range, whose length LiteRT can't tell while it prepares the loop.
    upright, ranks = envelopes(boxes, ops), tf.cumsum(tf.cast(groups >= 0, tf.int32)) - 1
    x, y, half_w, half_h = upright[:, 0], upright[:, 1], upright[:, 2] / 2, upright[:, 3] / 2
    last = tf.reduce_max(ranks)
    # The greatest state is the one to settle next. `met` is waiting, and has met the present best.
    kept, dropped, met, waiting = 0, 1, 2, 3

    def turn(state: tf.Tensor) -> list[tf.Tensor]:
        best = tf.reshape(tf.cast(tf.argmax(state), tf.int32), [1])
        rivals = tf.equal(state, waiting) & tf.equal(groups, tf.gather(groups, best))
        for centre, half in ((x, half_w), (y, half_h)):
            rivals &= tf.abs(centre - tf.gather(centre, best)) <= half + tf.gather(half, best)
        rivals &= ranks > best
        counts = tf.cumsum(tf.cast(rivals, tf.int32))
        places = tf.reduce_sum(tf.cast(counts <= tf.range(PER_TURN)[:, None], tf.int32), axis=1)
        near = tf.gather(boxes, tf.minimum(places, last))
        overlap = paired_iou(tf.gather(boxes, tf.tile(best, [PER_TURN])), near, ops)
        overlap = tf.gather(overlap, tf.minimum(tf.maximum(counts - 1, 0), PER_TURN - 1))
        outcome = tf.where(overlap > threshold, dropped, met)
        state = tf.where(rivals & (counts <= PER_TURN), outcome, state)
        settled = tf.where(
            tf.equal(ranks, best), kept, tf.where(tf.equal(state, met), waiting, state)
        )
        return [tf.reshape(tf.where(tf.reduce_max(counts) > PER_TURN, state, settled), [-1])]

    (state,) = tf.while_loop(
        lambda state: tf.reduce_max(state) > dropped,
        turn,
        [tf.where(ranks < last if among is None else among, waiting, dropped)],
        shape_invariants=[tf.TensorShape([None])],
    )
    return tf.equal(state, kept)


def _padded(
    kept: tf.Tensor, image: tf.Tensor, batch: Any, fields: list[tf.Tensor]
) -> dict[str, tf.Tensor]:
    """Deals the kept rows out to their images, padded with -1 to the most that any has."""
    rows = tf.cast(tf.where(kept)[:, 0], tf.int32)
    # One more row, of no image, is the padding.
    owners = tf.concat([tf.gather(image, rows), [-1]], 0)
    rows = tf.concat([rows, tf.shape(image)], 0)
    mine = tf.cast(tf.equal(owners[None], tf.range(batch)[:, None]), tf.int32)
    counts, total = tf.reduce_sum(mine, axis=1), tf.shape(rows)[0]
    slots = tf.maximum(tf.reduce_max(counts), 1)
    merit, places = tf.math.top_k(tf.cast(mine * (total - tf.range(total)), tf.float32), slots)
    chosen = tf.gather(rows, tf.where(merit > 0, places, total - 1))
    filled = (
        tf.concat([field, -tf.ones([1, *field.shape[1:]], field.dtype)], 0) for field in fields
    )
    values = [*(tf.gather(field, chosen) for field in filled), counts]
    return dict(zip(OUTPUTS, values, strict=True))
