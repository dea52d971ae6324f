"""Wraps our NumPy batches as a `tf.data.Dataset`."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from kerasrdd.data.batches import TARGETS, TrainingBatches, WholeImageBatches


def of_tiles(batches: TrainingBatches) -> tf.data.Dataset:
    # Not from_generator: that retunes the whole process's malloc, and slows the training step.
    signature = _signature(batches.image_shape, batches.keys)
    specs = tf.nest.flatten(signature)

    def make(index: int) -> list[Any]:
        return list(tf.nest.flatten(batches.batch(int(index))))

    def fetch(index: tf.Tensor) -> Any:
        parts = tf.numpy_function(make, [index], [spec.dtype for spec in specs])
        shaped = [tf.ensure_shape(p, spec.shape) for p, spec in zip(parts, specs, strict=True)]
        return tf.nest.pack_sequence_as(signature, shaped)

    return _prefetched(tf.data.Dataset.range(batches.length).map(fetch))


def of_images(batches: WholeImageBatches) -> tf.data.Dataset:
    signature = _signature((None, None, None, 3), batches.keys)
    return _prefetched(tf.data.Dataset.from_generator(batches.__iter__, output_signature=signature))


def _signature(image_shape: Sequence[int | None], keys: Sequence[str]) -> Any:
    targets = {
        key: tf.TensorSpec((image_shape[0], None, *TARGETS[key][1]), TARGETS[key][0])
        for key in keys
    }
    return tf.TensorSpec(image_shape, tf.uint8), targets


def _prefetched(dataset: tf.data.Dataset) -> tf.data.Dataset:
    # There is nothing to tune, and the tuner's sleeping thread can stall a pass's end by a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.prefetch(2).with_options(options)
