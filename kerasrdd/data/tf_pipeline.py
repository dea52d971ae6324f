"""Wraps our NumPy batches as a `tf.data.Dataset`."""

import tensorflow as tf

from kerasrdd.data.batches import TARGETS, TrainingBatches, WholeImageBatches


def as_tf_dataset(batches: TrainingBatches | WholeImageBatches) -> tf.data.Dataset:
    size = batches.image_shape[0]
    targets = {
        key: tf.TensorSpec((size, None, *TARGETS[key][1]), TARGETS[key][0]) for key in batches.keys
    }
    signature = (tf.TensorSpec(batches.image_shape, tf.uint8), targets)
    dataset = tf.data.Dataset.from_generator(batches.__iter__, output_signature=signature)
    if batches.length is not None:
        dataset = dataset.apply(tf.data.experimental.assert_cardinality(batches.length))
    return dataset.prefetch(2)
