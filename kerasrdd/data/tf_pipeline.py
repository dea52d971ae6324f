"""Wraps our NumPy batches as a `tf.data.Dataset`."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import tensorflow as tf

from kerasrdd.data.batches import TARGETS, Batches

# What making a batch has raised, for each pipeline.
_READER_ERRORS: WeakKeyDictionary[tf.data.Dataset, list[Exception]] = WeakKeyDictionary()


def pipeline(batches: Batches, workers: int) -> tf.data.Dataset:
    # Not from_generator: that retunes the whole process's malloc, and slows the training step.
    shape, passes = batches.image_shape, itertools.count()
    targets = {
        key: tf.TensorSpec((shape[0], None, *TARGETS[key].shape), TARGETS[key].dtype)
        for key in batches.keys
    }
    signature = tf.TensorSpec(shape, tf.uint8), targets
    specs = tf.nest.flatten(signature)
    errors: list[Exception] = []

    def next_pass(_: tf.Tensor) -> tf.data.Dataset:
        first = tf.numpy_function(lambda: next(passes) * batches.length, [], tf.int64)
        return tf.data.Dataset.range(first, first + batches.length)

    def make(number: int) -> list[Any]:
        try:
            return list(tf.nest.flatten(batches.batch(int(number))))
        except Exception as error:
            if not errors:
                errors.append(error)
            raise

    def fetch(number: tf.Tensor) -> Any:
        parts = tf.numpy_function(make, [number], [spec.dtype for spec in specs])
        shaped = [tf.ensure_shape(p, spec.shape) for p, spec in zip(parts, specs, strict=True)]
        return tf.nest.pack_sequence_as(signature, shaped)

    numbers = tf.data.Dataset.range(1).flat_map(next_pass)
    numbers = numbers.apply(tf.data.experimental.assert_cardinality(batches.length))
    # There is nothing to tune, and the tuner's sleeping thread can stall a pass's end by a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    dataset = numbers.map(fetch, workers if workers > 1 else None).prefetch(2).with_options(options)
    _READER_ERRORS[dataset] = errors
    return dataset


@contextmanager
def raising_reader_errors(dataset: tf.data.Dataset) -> Iterator[None]:
    """Raises what a `pipeline`'s reader raised, of which tf.data hands on only the text."""
    try:
        yield
    except tf.errors.OpError:
        if errors := _READER_ERRORS[dataset]:
            raise errors.pop() from None
        raise
