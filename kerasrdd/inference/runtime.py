"""Compiles and runs a graph on the CPU, with OpenVINO."""

import math
import os
import platform
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

# OpenVINO reports usage as it is imported, unless told not to. Import it through this module.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as ov
from openvino import passes

__all__ = ["CompiledNetwork", "compile_graph", "ov", "passes"]

Outputs = tuple[np.ndarray, np.ndarray]
Shape = tuple[int, ...]

FIRST_PATIENCE = 1.0  # seconds on one size in a row: about what repays a compile


@cache
def _core() -> ov.Core:
    return ov.Core()


def machine_fingerprint() -> list[str]:
    """Returns everything about this machine that a compiled network depends on."""
    names = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES", "RANGE_FOR_STREAMS")
    return [ov.__version__, *(str(_core().get_property("CPU", name)) for name in names)]


def has_int8() -> bool:
    """Whether OpenVINO runs 8-bit convolutions here, exactly and faster than float ones."""
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return is_x86 and "INT8" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def compile_graph(graph: ov.Model, float32: bool, threads: int | None = None) -> Any:
    """Without `float32`, OpenVINO takes 16-bit floats where the CPU has them natively."""
    settings: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY"}
    if float32:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    if threads:  # it shares the machine with others, which would all take the first cores
        settings |= {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    return _core().compile_model(graph, "CPU", settings)


def import_compiled(exported: bytes) -> Any:
    return _core().import_model(exported, "CPU")


def graph_to_bytes(graph: ov.Model) -> tuple[bytes, bytes]:
    """Returns its structure and its weights."""
    with tempfile.TemporaryDirectory() as folder:  # OpenVINO writes graphs to files only
        path = Path(folder, "graph.xml")
        ov.save_model(graph, path, compress_to_fp16=False)
        return path.read_bytes(), path.with_suffix(".bin").read_bytes()


def graph_from_bytes(structure: bytes, weights: bytes) -> ov.Model:
    return _core().read_model(structure, weights)


class CompiledNetwork:
    """A `Network` for images of any size. Calls from several threads take turns.

    With `compile_for`, it is compiled again for a size that keeps coming. OpenVINO then drops the
    transposes at both ends: up to a tenth of a small network's time.
    """

    def __init__(self, compiled: Any, compile_for: Callable[[Shape], Any] | None = None) -> None:
        self.compiled = compiled
        self.compile_for = compile_for
        self.request = compiled.create_infer_request()
        self.fixed: dict[Shape, Any] = {}
        self.last_shape: Shape = ()
        self.seconds_on_shape = 0.0
        self.patience = FIRST_PATIENCE
        self.lock = threading.Lock()

    def __call__(self, images: np.ndarray) -> Outputs:
        with self.lock:
            shape, started = images.shape, time.perf_counter()
            outputs = _infer(self.fixed.get(shape, self.request), images)
            if shape != self.last_shape:
                self.last_shape = shape
                self.seconds_on_shape = 0.0
            elif self.compile_for is not None and shape not in self.fixed:
                self.seconds_on_shape += time.perf_counter() - started
                if self.seconds_on_shape >= self.patience:
                    self._take_if_same(self.compile_for(shape), images, outputs)
        return outputs

    def _take_if_same(self, compiled: Any, images: np.ndarray, expected: Outputs) -> None:
        request = compiled.create_infer_request()
        self.patience *= 2  # so that short runs of many sizes don't each pay for a compile
        # Some layers then round differently, and a result must not depend on what came before it.
        if all(map(np.array_equal, _infer(request, images), expected)):
            self.fixed = {images.shape: request}
        else:
            self.patience = math.inf


def _infer(request: Any, images: np.ndarray) -> Outputs:
    outputs = request.infer([images], share_inputs=images.flags.writeable)
    return outputs[0], outputs[1]
