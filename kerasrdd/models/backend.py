"""What differs between Keras's back ends, and between devices."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import keras
import numpy as np

from kerasrdd.layers.base import Tensor
from kerasrdd.quiet import without_notices
from kerasrdd.record import RGB

Outputs = dict[str, np.ndarray]


def on_tensorflow() -> bool:
    return bool(keras.backend.backend() == "tensorflow")


@cache
def accelerators() -> list[Any]:
    """Returns this machine's GPUs, or other accelerators."""
    if on_tensorflow():
        import tensorflow as tf

        with without_notices():  # `unused_gpu_notice` says what matters of them
            return list(tf.config.get_visible_devices("GPU"))
    if keras.backend.backend() == "jax":
        import jax

        return [device for device in jax.local_devices() if device.platform != "cpu"]
    return []


def process_count() -> int:
    """Returns how many processes share the training. Each brings its own batches."""
    if keras.backend.backend() != "jax":
        return 1
    import jax

    return int(jax.process_count())


def best_precision() -> str:
    """Returns the Keras policy that trains fastest here. A CPU gains nothing on our backbones."""
    if not accelerators():
        return "float32"
    device = accelerators()[0]
    if on_tensorflow():
        import tensorflow as tf

        generation = tf.config.experimental.get_device_details(device).get(
            "compute_capability", [0]
        )[0]
    else:
        generation = float(getattr(device, "compute_capability", 8))  # a TPU has bfloat16
    return (
        "mixed_bfloat16" if generation >= 8 else "mixed_float16" if generation >= 7 else "float32"
    )


@contextmanager
def precision(policy: str) -> Iterator[None]:
    """Layers that are made within it take this Keras policy."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def all_accelerators(batch_size: int | None) -> AbstractContextManager[Any]:
    """Returns a scope that shares each batch among this machine's GPUs, if they divide it."""
    count = len(accelerators())
    if count < 2 or (batch_size or count) % count:
        return nullcontext()
    return _sharing().scope()


def scope_of(model: keras.Model) -> AbstractContextManager[Any]:
    """Returns the scope that variables must be made in to lie on the model's devices."""
    return model.distribute_strategy.scope() if on_tensorflow() else nullcontext()


@cache
def _sharing() -> Any:
    """Made once: the collective operations of two strategies in one process collide."""
    if on_tensorflow():
        import tensorflow as tf

        return tf.distribute.MirroredStrategy()
    return keras.distribution.DataParallel()


def compile_network(model: keras.Model, channels: int = RGB) -> Callable[[Any], Any]:
    """Returns the model's forward pass, for batches of any size. Its outputs stay on one device.

    Keras's own `predict` would need batches that divide among the devices, and under XLA would
    compile for every size of image.
    """
    if on_tensorflow():
        import tensorflow as tf

        traced = tf.function(model, autograph=False, reduce_retracing=True).get_concrete_function
        by_type = cache(lambda dtype: traced(tf.TensorSpec((None, None, None, channels), dtype)))

        def run(images: Any) -> Any:
            images = tf.convert_to_tensor(images)
            return by_type(images.dtype)(images)

    elif keras.backend.backend() == "jax":
        import jax

        stateless = jax.jit(lambda *arguments: model.stateless_call(*arguments)[0])

        def run(images: Any) -> Any:
            groups = model.trainable_variables, model.non_trainable_variables
            local = ([weight.value.addressable_data(0) for weight in group] for group in groups)
            return stateless(*local, images)

    else:
        run = model
    return run


def compile_function(
    function: Callable[..., Tensor], static: tuple[str, ...] = ()
) -> Callable[..., Tensor]:
    """JAX compiles each operation for each shape, so a whole function at once is far quicker."""
    if keras.backend.backend() != "jax":
        return function
    import jax

    return jax.jit(function, static_argnames=static)
