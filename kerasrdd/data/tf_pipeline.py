"""Wraps our NumPy batches as a `tf.data.Dataset`."""

import itertools
from typing import Any

import tensorflow as tf

from kerasrdd.data.batches import TARGETS, Batches


def pipeline(batches: Batches, workers: int) -> tf.data.Dataset:
    # Not from_generator: that retunes the whole process's malloc, and slows the training step.
    shape, passes = batches.image_shape, itertools.count()
    targets = {
        key: tf.TensorSpec((shape[0], None, *TARGETS[key].shape), TARGETS[key].dtype)
        for key in batches.keys
    }
    signature = tf.TensorSpec(shape, tf.uint8), targets
    specs = tf.nest.flatten(signature)

    def next_pass(_: tf.Tensor) -> tf.data.Dataset:
        first = tf.numpy_function(lambda: next(passes) * batches.length, [], tf.int64)
        return tf.data.Dataset.range(first, first + batches.length)

    def make(number: int) -> list[Any]:
        return list(tf.nest.flatten(batches.batch(int(number))))

    def fetch(number: tf.Tensor) -> Any:
        parts = tf.numpy_function(make, [number], [spec.dtype for spec in specs])
        shaped = [tf.ensure_shape(p, spec.shape) for p, spec in zip(parts, specs, strict=True)]
        return tf.nest.pack_sequence_as(signature, shaped)

    numbers = tf.data.Dataset.range(1).flat_map(next_pass)
    numbers = numbers.apply(tf.data.experimental.assert_cardinality(batches.length))
    # There is nothing to tune, and the tuner's sleeping thread can stall a pass's end by a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    return numbers.map(fetch, workers if workers > 1 else None).prefetch(2).with_options(options)
