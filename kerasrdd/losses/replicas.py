"""Makes a loss the same on several devices as on one."""

import keras
from keras import ops

from kerasrdd.layers.base import Tensor


def over_replicas(count: Tensor) -> Tensor:
    """Returns a count over the whole batch, of which `tf.distribute` shows each device a part.

    Keras adds up the devices' losses, so each must be divided by the whole batch's count. Under
    JAX a program sees the whole batch already.
    """
    count = ops.stop_gradient(ops.cast(count, "float32"))
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        context = tf.distribute.get_replica_context()
        if context is not None and context.num_replicas_in_sync > 1:
            return context.all_reduce("SUM", count)
    return count
