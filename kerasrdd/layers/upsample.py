"""Nearest-neighbour upsampling."""

import keras
from keras import ops

from kerasrdd.layers.base import Shape, Tensor


@keras.saving.register_keras_serializable("kerasrdd")
class Upsample(keras.layers.Layer):
    """Doubles a map's sides. Keras's `UpSampling2D` tiles and reshapes, which exports slowly."""

    def call(self, x: Tensor) -> Tensor:
        _, height, width, _ = ops.shape(x)
        return ops.image.resize(x, (2 * height, 2 * width), "nearest", data_format="channels_last")

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, height, width, channels = input_shape
        return batch, height and 2 * height, width and 2 * width, channels
