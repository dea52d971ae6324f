"""Trains for two steps on one global batch, and prints the losses. Run by `test_devices.py`."""

import json
import os
import sys

mode, *cluster = sys.argv[1:]
if os.environ["KERAS_BACKEND"] == "jax":
    sys.modules["tensorflow"] = None  # as if it were not installed
else:
    import tensorflow as tf

    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)

import keras  # noqa: E402

if mode == "workers":
    keras.distribution.initialize(cluster[0], 2, int(cluster[1]))
    keras.distribution.set_distribution(keras.distribution.DataParallel())

import numpy as np  # noqa: E402
from helpers import shapes_scene, tiny_model  # noqa: E402

import kerasrdd  # noqa: E402
from kerasrdd.models.backend import precision  # noqa: E402

images, boxes, names = zip(*map(shapes_scene, range(4)), strict=True)
# The halves hold different numbers of objects, which a loss normalised on each device would show.
labels = np.array([[1, 0], [1, 0], [1, -1], [-1, -1]], "int32")
batch = np.stack(images), {"boxes": np.float32(boxes), "labels": labels}
val = kerasrdd.make_dataset(images[:1], boxes[:1], names[:1])


class Parts(keras.utils.PyDataset):
    """Keras deals a dataset's batches out to the processes in turn."""

    num_batches = 2 if mode == "workers" else 1

    def __getitem__(self, index):
        return keras.tree.map_structure(lambda x: np.split(x, self.num_batches)[index], batch)


def losses():
    model = tiny_model()
    model.compile(keras.optimizers.SGD(0.01))
    history = model.fit(Parts(), epochs=2, validation_data=val.pipeline(model), verbose=0).history
    assert len(model.detect(images[0], threshold=0.001))
    return history["loss"] + history["val_loss"]


def loss_alone(kind, strategy):
    """Returns a model's loss as the devices add it up, and on one device."""
    model = tiny_model(kind)
    parts = batch[1], model(batch[0])

    def loss(targets, outputs):
        return sum(model.detection_loss(targets, outputs, 96, 128).values())

    def half(context):
        first = 2 * context.replica_id_in_sync_group
        return keras.tree.map_structure(lambda x: tf.constant(x)[first : first + 2], parts)

    halves = strategy.experimental_distribute_values_from_function(half)
    shared = tf.function(lambda: strategy.reduce("SUM", strategy.run(loss, halves), None))()
    return float(shared), float(loss(*parts))


def weight_after_one_device_overflows(strategy):
    with strategy.scope(), precision("mixed_float16"):
        model = tiny_model()
        model.compile(keras.optimizers.SGD(0.01))
        weight = model.head.box_output.bias
        model.optimizer.build([weight])

    def step():
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        gradient = tf.fill(weight.shape, tf.where(replica == 1, np.inf, 1.0))
        model.optimizer.apply([gradient], [weight])

    tf.function(lambda: strategy.run(step))()
    return float(np.abs(weight.numpy()).max())


if mode == "mirrored":
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    with strategy.scope():
        mirrored = losses()
    others = [loss_alone(kind, strategy) for kind in ("RDD", "FCOS")]
    print(
        json.dumps(
            [[mirrored, losses()], *others, [weight_after_one_device_overflows(strategy), 0]]
        )
    )
else:
    print(json.dumps(losses()))
