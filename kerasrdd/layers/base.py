"""What our layers share."""

from typing import Any

import keras

Tensor = Any  # a tensor of whichever back end Keras runs on
Shape = Any  # a tuple of sizes, or a list of such tuples


class Block(keras.layers.Layer):
    """A layer that is built by tracing `call`, so that its shapes are written only once."""

    def build(self, input_shape: Shape) -> None:
        if isinstance(input_shape[0], (tuple, list)):
            self.call([keras.KerasTensor(shape, self.compute_dtype) for shape in input_shape])
        else:
            self.call(keras.KerasTensor(input_shape, self.compute_dtype))

    def compute_output_spec(self, inputs: Any) -> Any:
        # Keras would trace in the back end, which is slow, and in JAX fails on unknown sizes.
        outputs = self.call(inputs)
        return keras.tree.map_structure(lambda x: keras.KerasTensor(x.shape, x.dtype), outputs)
