"""Chooses what runs a model's network for `detect`, and keeps it in step with the weights."""

import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import xxhash

from kerasrdd.errors import InputError
from kerasrdd.inference.search import Network
from kerasrdd.inference.sizes import in_few_sizes
from kerasrdd.models.backend import Outputs, accelerators, compile_network, on_tensorflow
from kerasrdd.models.network import DetectorNetwork


def uses_openvino(model: DetectorNetwork) -> bool:
    """OpenVINO reads a float32 TensorFlow graph, and lowers the precision itself."""
    in_float32 = {model.compute_dtype, model.backbone.compute_dtype} == {"float32"}
    return in_float32 and on_tensorflow() and not accelerators()


class Engine:
    """OpenVINO on a CPU, recompiled whenever a weight has changed; otherwise Keras itself."""

    def __init__(self) -> None:
        _backend_process()
        self.lock = threading.Lock()
        self.fingerprint: Callable[[], bytes] | None = None
        self.compiled: tuple[bytes, Network] | None = None
        self.forward: Callable[[Any], Outputs] | None = None
        self.loss: Callable[..., Any] | None = None

    def outputs(self, model: DetectorNetwork, images: Any) -> Outputs:
        _check_not_forked()
        model.check_channels(images if hasattr(images, "shape") else np.asarray(images))
        self.forward = self.forward or compile_network(model, model.record.channels)
        return self.forward(images)

    def network(self, model: DetectorNetwork) -> Network:
        if not uses_openvino(model):
            return keras_network(model)
        from kerasrdd.export.network import to_openvino
        from kerasrdd.inference.runtime import CompiledNetwork

        with self.lock:
            digest = self._digest(model)
            if self.compiled is None or self.compiled[0] != digest:
                graph = to_openvino(model.forward, model.record.channels)
                self.compiled = digest, CompiledNetwork.from_graph(graph)
            return self.compiled[1]

    def _digest(self, model: DetectorNetwork) -> bytes:
        """Weights can change in many ways, so they are looked at, not tracked."""
        if _is_forked():  # reading a weight needs none of TensorFlow's threads, but is slower
            return b"".join(xxhash.xxh3_64_digest(w.numpy().tobytes()) for w in model.weights)
        self.fingerprint = self.fingerprint or _fingerprinter(model)
        return self.fingerprint()


@cache
def _backend_process() -> int:
    """Returns the process that made the first model, and so started the back end's threads."""
    return os.getpid()


def _is_forked() -> bool:
    return os.getpid() != _backend_process()


def _check_not_forked() -> None:
    """A fork inherits no threads, so the back end would wait for them for ever."""
    if _is_forked():
        raise InputError(
            "Keras's back end can't run in a process that was forked after a model was loaded: "
            'load the model in each worker, and not before, or start the workers with "spawn", '
            'as in multiprocessing.get_context("spawn")'
        )


def keras_network(model: DetectorNetwork) -> Network:
    def run(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = model.raw_outputs(images)
        return outputs["logits"], outputs["offsets"]

    return in_few_sizes(run, model.anchors) if accelerators() and not on_tensorflow() else run


def _fingerprinter(model: DetectorNetwork) -> Callable[[], bytes]:
    """Returns a function that hashes every weight in one call, outside Python's lock."""
    import tensorflow as tf

    variables = [weight.value for weight in model.weights]

    @tf.function(autograph=False)
    def fingerprint() -> tf.Tensor:
        return tf.concat([tf.fingerprint(tf.reshape(v, (1, -1))) for v in variables], axis=0)

    compiled = fingerprint.get_concrete_function()
    return lambda: compiled().numpy().tobytes()
