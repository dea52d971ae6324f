"""The convolution, norm and activation unit that every network here is made of."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Literal

import keras
import numpy as np
from keras import ops

from kerasrdd.layers.base import Block, Shape, Tensor

Norm = Literal["batch", "group", "frozen"] | None
NORM_EPSILON = 1e-5
# TensorFlow writes a dilated convolution as three slow operations, which have a gradient on any
# CPU. A graph that is traced only to be exported can have the single one.
EXPORTING = ContextVar("exporting", default=False)


def _silu(x: Tensor) -> Tensor:
    # TensorFlow's own silu carries a custom gradient, which stops OpenVINO from fusing it.
    return x * ops.sigmoid(x)


def _normal(deviation: float) -> Callable[..., Tensor]:
    # JAX would compile a generator for each kernel's shape. Keras's seed sets NumPy's too.
    return lambda shape, dtype: ops.convert_to_tensor(
        np.float32(np.random.normal(0, deviation, shape)), dtype
    )


@keras.saving.register_keras_serializable("kerasrdd")
class ConvUnit(Block):
    """A convolution padded as PyTorch pads it, then an optional norm and activation.

    Args:
        filters: Output channels, or None for a depthwise convolution.
        norm: "batch", "group" (32 groups), None, or "frozen": a batch norm reduced to a fixed
            `scale` and `bias`. That costs nothing to run, and ignores the batch size.
        use_bias: By default, true unless a batch or group norm follows.
        gain: The initial kernel's variance, times its fan-in.
        initial_bias: The value, or values, that the bias starts at.
    """

    def __init__(
        self,
        filters: int | None,
        kernel_size: int = 1,
        stride: int = 1,
        dilation: int = 1,
        norm: Norm = None,
        activation: str | None = None,
        use_bias: bool | None = None,
        gain: float | None = None,
        initial_bias: float | Sequence[float] = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if norm not in (None, "batch", "group", "frozen"):
            raise ValueError(f"norm must be 'batch', 'group', 'frozen' or None, not {norm!r}")
        self.filters = filters
        self.kernel_size = kernel_size
        self.stride = stride
        self.dilation = dilation
        self.norm = norm
        self.activation = _silu if activation == "silu" else keras.activations.get(activation)
        self.use_bias = norm in (None, "frozen") if use_bias is None else use_bias
        self.gain = (2.0 if activation else 1.0) if gain is None else gain
        self.initial_bias = initial_bias
        self.normalize = None
        if norm == "batch":
            self.normalize = keras.layers.BatchNormalization(
                momentum=0.9, epsilon=NORM_EPSILON, name="norm"
            )
        elif norm == "group":
            self.normalize = keras.layers.GroupNormalization(32, epsilon=NORM_EPSILON, name="norm")

    def build(self, input_shape: Shape) -> None:
        inputs = input_shape[-1]
        outputs = self.filters or inputs
        frozen = self.norm == "frozen"
        fan_in = self.kernel_size**2 * (inputs if self.filters else 1)
        self.kernel = self.add_weight(
            name="kernel",
            shape=(self.kernel_size, self.kernel_size, inputs, self.filters or 1),
            initializer=_normal((self.gain / fan_in) ** 0.5),
        )
        if self.use_bias:
            initializer = keras.initializers.Constant(self.initial_bias)
            self.bias = self.add_weight(
                name="bias", shape=(outputs,), initializer=initializer, trainable=not frozen
            )
        if frozen:
            self.scale = self.add_weight(
                name="scale", shape=(outputs,), initializer="ones", trainable=False
            )
        if self.normalize is not None:
            self.normalize.build(self.compute_output_shape(input_shape))

    def call(self, x: Tensor) -> Tensor:
        kernel = self.kernel
        if self.norm == "frozen":
            kernel = kernel * (self.scale if self.filters else ops.expand_dims(self.scale, -1))
        padding = "same"
        margin = self.dilation * (self.kernel_size // 2)
        single = self.dilation > 1 and self.filters and EXPORTING.get()
        if (self.stride > 1 or single) and margin:
            # Keras's "same" pads one side only at stride 2, which would shift ported weights.
            x = ops.pad(x, [(0, 0), (margin, margin), (margin, margin), (0, 0)])
            padding = "valid"
        if single:
            import tensorflow as tf

            x = tf.nn.conv2d(x, kernel, self.stride, "VALID", dilations=self.dilation)
        else:
            convolve = ops.conv if self.filters else ops.depthwise_conv
            x = convolve(x, kernel, self.stride, padding, "channels_last", self.dilation)
        if self.use_bias:
            x = ops.add(x, self.bias)
        if self.normalize is not None:
            x = self.normalize(x)
        return self.activation(x)

    def compute_output_spec(self, inputs: Tensor) -> Tensor:
        return keras.KerasTensor(self.compute_output_shape(inputs.shape), self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, *sides, channels = input_shape
        sides = [side and -(-side // self.stride) for side in sides]
        return (batch, *sides, self.filters or channels)
