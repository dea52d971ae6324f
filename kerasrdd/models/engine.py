"""Chooses what runs a model's network for `detect`, and keeps it in step with the weights."""

import os
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import keras
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.inference.batching import BatchingNetwork
from kerasrdd.inference.int8.calibration import Calibration, digest_of
from kerasrdd.inference.networks import Demand, Network, Networks
from kerasrdd.inference.sizes import in_few_sizes
from kerasrdd.layers.base import Tensor
from kerasrdd.models.backend import Outputs, accelerators, compile_network, on_tensorflow
from kerasrdd.models.network import DetectorNetwork
from kerasrdd.models.selecting import Selector


def is_float32(model: DetectorNetwork) -> bool:
    return {model.compute_dtype, model.backbone.compute_dtype} == {"float32"}


def uses_openvino(model: DetectorNetwork) -> bool:
    """OpenVINO reads a float32 TensorFlow graph, and lowers the precision itself."""
    return is_float32(model) and on_tensorflow() and not accelerators()


class Engine:
    """OpenVINO on a CPU, recompiled whenever a weight has changed; otherwise Keras itself.

    Attributes:
        calibration: The latest that the model was given. Its weights may have changed since.
    """

    def __init__(self) -> None:
        _backend_process()
        self.lock = threading.Lock()
        self.calibration: Calibration | None = None
        self.fingerprint: Callable[[], bytes] | None = None
        self.compiled: tuple[Any, Networks] | None = None
        self.forward: Callable[[Any], dict[str, Tensor]] | None = None
        self.selector: Selector | None = None
        self.float32_twin: Any = None
        self.loss: Callable[..., Any] | None = None

    def outputs(self, model: DetectorNetwork, images: Any) -> Outputs:
        return keras.tree.map_structure(keras.ops.convert_to_numpy, self._on_device(model, images))

    def current_calibration(self, model: DetectorNetwork) -> Calibration | None:
        """Returns it only while the weights are those that it was made for."""
        if self.calibration and self.calibration.weights == digest_of(model.get_weights()):
            return self.calibration
        return None

    def keras_network(self, model: DetectorNetwork, demand: Demand) -> Network:
        _check_not_forked()
        self.selector = self.selector or Selector(partial(self._on_device, model))
        network = BatchingNetwork(partial(self.selector, demand.lowest_logit))
        compiles_each_size = accelerators() and not on_tensorflow()
        return in_few_sizes(network, model.anchors) if compiles_each_size else network

    def cpu_networks(self, model: DetectorNetwork) -> Networks:
        from kerasrdd.export.network import to_openvino
        from kerasrdd.inference.cpu_networks import CpuNetworks
        from kerasrdd.inference.runtime import graph_to_bytes

        with self.lock:
            state = self._digest(model), self.calibration
            if self.compiled is None or self.compiled[0] != state:
                graph = graph_to_bytes(to_openvino(model.forward, model.record.channels))
                calibration = self.current_calibration(model)
                networks = CpuNetworks(graph, calibration.to_json() if calibration else "")
                self.compiled = state, networks
            return self.compiled[1]

    def _on_device(self, model: DetectorNetwork, images: Any) -> dict[str, Tensor]:
        _check_not_forked()
        model.check_channels(images if hasattr(images, "shape") else np.asarray(images))
        self.forward = self.forward or compile_network(model, model.record.channels)
        return self.forward(images)

    def _digest(self, model: DetectorNetwork) -> bytes:
        """Weights can change in many ways, so they are looked at, not tracked."""
        if _is_forked():  # reading a weight needs none of TensorFlow's threads, but is slower
            return digest_of(model.get_weights()).encode()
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


def _fingerprinter(model: DetectorNetwork) -> Callable[[], bytes]:
    """Returns a function that hashes every weight in one call, outside Python's lock."""
    import tensorflow as tf

    variables = [weight.value for weight in model.weights]

    @tf.function(autograph=False)
    def fingerprint() -> tf.Tensor:
        return tf.concat([tf.fingerprint(tf.reshape(v, (1, -1))) for v in variables], axis=0)

    compiled = fingerprint.get_concrete_function()
    return lambda: compiled().numpy().tobytes()
