"""The optimiser behind a bare `compile()`."""

import math
from typing import Any

import keras
from keras import ops

from kerasrdd.layers.base import Tensor

SMALLEST_MATRIX = 16  # thinner kernels (depthwise, outputs) gain nothing from orthogonal steps
BIAS_RATE = 0.3
SQUARE_MOMENTUM = 0.99
LARGEST_GRADIENT = 2.0  # times a kernel's usual one
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al., "Muon", 2024


@keras.saving.register_keras_serializable("kerasrdd")
class ConvMuon(keras.optimizers.Optimizer):
    """Muon (orthogonalised momentum) for convolution kernels, and Adam for the other weights.

    Keras's own Muon leaves convolutions to Adam. Here `learning_rate` is a step's size relative
    to a freshly initialised kernel, so one rate suits every layer.

    Args:
        backbone_rate: The share of the rate that a model's `backbone` learns at.
        decay_rate: The share of a kernel that a step of size one takes away. The backbone,
            which would forget what it knew, is not decayed.
    """

    def __init__(
        self,
        learning_rate: float = 0.02,
        backbone_rate: float = 0.08,
        momentum: float = 0.9,
        decay_rate: float = 0.04,
        name: str = "conv_muon",
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, name=name, **kwargs)
        self.backbone_rate, self.momentum, self.decay_rate = backbone_rate, momentum, decay_rate
        self.slow: frozenset[int] = frozenset()
        # `Schedule` writes here, and leaves `learning_rate` to the user and their callbacks.
        self.scheduled = self.add_variable((), "ones", "float32", name="scheduled")

    def slow_down(self, backbone: list[keras.Variable]) -> None:
        """Names the weights that learn at `backbone_rate`. A detector's `compile` calls it."""
        self.slow = frozenset(map(id, backbone))

    def build(self, variables: list[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self.identities = [id(variable) for variable in variables]
        self.means = [self.add_variable_from_reference(v, "mean") for v in variables]
        self.squares = [
            self.add_variable(() if _is_matrix(v.shape) else v.shape, name=f"square{i}")
            for i, v in enumerate(variables)
        ]

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        shape = tuple(variable.shape)
        in_backbone = self.identities[index] in self.slow
        rate = learning_rate * self.scheduled * (self.backbone_rate if in_backbone else 1.0)
        direction = self._muon_step if _is_matrix(shape) else self._adam_step
        step = direction(gradient, self.means[index], self.squares[index])
        if len(shape) < 2:
            self.assign_sub(variable, step * (rate * BIAS_RATE))
            return
        fan_in = math.prod(shape[:2] if shape[-1] == 1 else shape[:-1])
        change = step * (rate / math.sqrt(fan_in))
        if not in_backbone:
            change = change + variable * (rate * self.decay_rate)
        self.assign_sub(variable, change)

    def _muon_step(self, gradient: Tensor, mean: Any, usual_square: Any) -> Tensor:
        # One wild batch would otherwise steer the momentum, at full speed, for dozens of steps.
        square = ops.sum(ops.square(gradient))
        usual = ops.where(usual_square > 0, ops.convert_to_tensor(usual_square), square)
        clipped = ops.minimum(square, usual * LARGEST_GRADIENT**2)
        gradient = gradient * ops.sqrt(clipped / ops.maximum(square, 1e-30))
        self.assign(usual_square, usual + (clipped - usual) * (1 - self.momentum))
        self.assign_add(mean, (gradient - mean) * (1 - self.momentum))
        ahead = gradient + (mean - gradient) * self.momentum
        matrix = ops.reshape(ahead, (-1, mean.shape[-1]))
        return ops.reshape(_orthogonalise(matrix), mean.shape)

    def _adam_step(self, gradient: Tensor, mean: Any, square: Any) -> Tensor:
        count = ops.cast(self.iterations + 1, "float32")
        self.assign_add(mean, (gradient - mean) * (1 - self.momentum))
        self.assign_add(square, (ops.square(gradient) - square) * (1 - SQUARE_MOMENTUM))
        spread = ops.sqrt(square / (1 - ops.power(SQUARE_MOMENTUM, count))) + 1e-8
        return mean / (1 - ops.power(self.momentum, count)) / spread

    def get_config(self) -> dict[str, Any]:
        settings = ("backbone_rate", "momentum", "decay_rate")
        return {**super().get_config(), **{name: getattr(self, name) for name in settings}}


def _is_matrix(shape: tuple[int, ...]) -> bool:
    return len(shape) > 1 and min(math.prod(shape[:-1]), shape[-1]) >= SMALLEST_MATRIX


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Returns `matrix` with its singular values evened out, and entries of about unit size.

    The Newton-Schulz steps run on the small Gram matrix, which halves their cost.
    """
    rows, cols = matrix.shape
    if rows < cols:
        return ops.transpose(_orthogonalise(ops.transpose(matrix)))
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (ops.sqrt(ops.sum(ops.square(matrix))) + 1e-12)
    gram, identity = ops.matmul(ops.transpose(matrix), matrix), ops.eye(cols)
    product: Tensor = None
    for remaining in reversed(range(4)):
        factor = a * identity + ops.matmul(gram, b * identity + c * gram)
        product = factor if product is None else ops.matmul(product, factor)
        if remaining:
            gram = ops.matmul(factor, ops.matmul(gram, factor))
    return ops.matmul(matrix, product * math.sqrt(rows))
