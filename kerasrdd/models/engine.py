"""Chooses what runs a model's network for `detect`, and keeps it in step with the weights."""

import threading
from functools import cache
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import xxhash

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
        self.compiled: tuple[bytes, Network] | None = None

    def network(self, model: "Detector") -> Network:
        if not uses_openvino(model):
            return keras_network(model)
        from kerasrdd.export.openvino import to_openvino
        from kerasrdd.inference.runtime import CompiledNetwork

        with self.lock:
            # Weights can change in many ways, so they are looked at, not tracked.
            digest = _digest(model)
            if self.compiled is None or self.compiled[0] != digest:
                self.compiled = digest, CompiledNetwork.from_graph(to_openvino(model.forward))
            return self.compiled[1]


def keras_network(model: "Detector") -> Network:
    def run(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = model.raw_outputs(images)
        return outputs["logits"], outputs["offsets"]

    return run


def _digest(model: Any) -> bytes:
    digest = xxhash.xxh3_128()
    for weight in model.weights:
        digest.update(np.asarray(weight.value.value()).data)
    return digest.digest()
