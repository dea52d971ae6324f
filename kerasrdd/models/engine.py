"""Chooses what runs a model's network for `detect`, and keeps it in step with the weights."""

import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import keras
import numpy as np

from kerasrdd.inference.predictor import Network

if TYPE_CHECKING:
    from kerasrdd.models.detector import Detector


@cache
def has_accelerator() -> bool:
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return bool(tf.config.get_visible_devices("GPU"))
    return any(not device.startswith("cpu") for device in keras.distribution.list_devices())


def uses_openvino(model: "Detector") -> bool:
    """OpenVINO reads a float32 TensorFlow graph, and lowers the precision itself."""
    in_float32 = {model.compute_dtype, model.backbone.compute_dtype} == {"float32"}
    return in_float32 and keras.backend.backend() == "tensorflow" and not has_accelerator()


class Engine:
    """OpenVINO on a CPU, recompiled whenever a weight has changed; otherwise Keras itself."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.fingerprint: Callable[[], bytes] | None = None
        self.compiled: tuple[bytes, Network] | None = None

    def network(self, model: "Detector") -> Network:
        if not uses_openvino(model):
            return keras_network(model)
        from kerasrdd.export.openvino import to_openvino
        from kerasrdd.inference.runtime import CompiledNetwork

        with self.lock:
            # Weights can change in many ways, so they are looked at, not tracked.
            self.fingerprint = self.fingerprint or _fingerprinter(model)
            digest = self.fingerprint()
            if self.compiled is None or self.compiled[0] != digest:
                self.compiled = digest, CompiledNetwork.from_graph(to_openvino(model.forward))
            return self.compiled[1]


def keras_network(model: "Detector") -> Network:
    def run(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = model.raw_outputs(images)
        return outputs["logits"], outputs["offsets"]

    return run


def _fingerprinter(model: "Detector") -> Callable[[], bytes]:
    """Returns a function that hashes every weight in one call, outside Python's lock."""
    import tensorflow as tf

    variables = [weight.value for weight in model.weights]

    @tf.function(autograph=False)
    def fingerprint() -> tf.Tensor:
        return tf.concat([tf.fingerprint(tf.reshape(v, (1, -1))) for v in variables], axis=0)

    compiled = fingerprint.get_concrete_function()
    return lambda: compiled().numpy().tobytes()
