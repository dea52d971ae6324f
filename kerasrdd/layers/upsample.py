"""Nearest-neighbour upsampling."""

import keras
from keras import ops

from kerasrdd.layers.base import Shape, Tensor
from kerasrdd.layers.conv import EXPORTING


@keras.saving.register_keras_serializable("kerasrdd")
class Upsample(keras.layers.Layer):
    """Doubles a map's sides."""

    def call(self, x: Tensor) -> Tensor:
        if not EXPORTING.get():
            # The gradient of a resize has no kernel in XLA, which `fit` uses on a GPU.
            return ops.repeat(ops.repeat(x, 2, axis=1), 2, axis=2)
        # Repeating exports as tiles and reshapes, which run slowly.
        _, height, width, _ = ops.shape(x)
        return ops.image.resize(x, (2 * height, 2 * width), "nearest", data_format="channels_last")

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, height, width, channels = input_shape
        return batch, height and 2 * height, width and 2 * width, channels
