"""Compiles and runs a graph on the CPU, with OpenVINO."""

import math
import os
import platform
import tempfile
import threading
import time
from bisect import bisect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.inference.networks import RawOutputs

# OpenVINO reports usage as it is imported, unless told not to. Import it through this module.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as ov
from openvino import passes

__all__ = ["CompiledNetwork", "compile_graph", "ov", "passes"]

Outputs = tuple[np.ndarray, np.ndarray]
Shape = tuple[int, ...]

IMPORTING_PROCESS = os.getpid()
BAND_PIXELS = (180**2, 360**2, 720**2)  # an image's halvings fall in different bands
CHANGES_BEFORE_COPYING = 12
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
    return _core().compile_model(graph, "CPU", _settings(float32, threads))


def export_compiled(compiled: Any) -> bytes:
    """One that was itself imported gives bytes that can't be imported again."""
    return bytes(compiled.export_model().getvalue())


def import_compiled(exported: bytes, float32: bool, threads: int | None = None) -> Any:
    return _core().import_model(exported, "CPU", _settings(float32, threads))


def _settings(float32: bool, threads: int | None) -> dict[str, Any]:
    settings: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY"}
    if float32:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    if threads:  # it shares the machine with others, which would all take the first cores
        settings |= {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    if os.getpid() != IMPORTING_PROCESS:
        # It would be given one of its parent's idle executors, whose threads no fork inherits.
        settings["NUM_STREAMS"] = 0
    return settings


def graph_to_bytes(graph: ov.Model) -> tuple[bytes, bytes]:
    """Returns its structure and its weights."""
    with tempfile.TemporaryDirectory() as folder:  # OpenVINO writes graphs to files only
        path = Path(folder, "graph.xml")
        ov.save_model(graph, path, compress_to_fp16=False)
        return path.read_bytes(), path.with_suffix(".bin").read_bytes()


def graph_from_bytes(structure: bytes, weights: bytes) -> ov.Model:
    return _core().read_model(structure, weights)


class CompiledNetwork:
    """With its first argument bound, a `Network` for images of any size. Threads take turns.

    Args:
        compile_for: Compiles it again for a size that keeps coming. OpenVINO then drops the
            transposes at both ends: up to a tenth of a nano's time.
        copy: Gives another like it, for each band of small sizes, once sizes keep changing.
            OpenVINO plans anew at each change, which takes as long as a 128 px image does.
    """

    def __init__(
        self,
        compiled: Any,
        compile_for: Callable[[Shape], Any] | None = None,
        copy: Callable[[], Any] | None = None,
    ) -> None:
        self.compiled = compiled
        self.compile_for = compile_for
        self.copy = copy
        self.request = compiled.create_infer_request()
        self.fixed: dict[Shape, Any] = {}
        self.by_band: dict[int, Any] = {}
        self.last_shape: Shape = ()
        self.changes = 0
        self.seconds_on_shape = 0.0
        self.patience = FIRST_PATIENCE
        self.lock = threading.Lock()

    def __call__(self, lowest_logit: float, images: np.ndarray) -> RawOutputs:
        with self.lock:
            shape, started = images.shape, time.perf_counter()
            outputs = _infer(self._request_for(shape), images)
            if shape != self.last_shape:
                self.last_shape = shape
                self.changes += 1
                self.seconds_on_shape = 0.0
            elif self.compile_for is not None and shape not in self.fixed:
                self.seconds_on_shape += time.perf_counter() - started
                if self.seconds_on_shape >= self.patience:
                    self._take_if_same(self.compile_for(shape), images, outputs)
            return _copy_passing(*outputs, lowest_logit)

    def _request_for(self, shape: Shape) -> Any:
        if shape in self.fixed:
            return self.fixed[shape]
        band = bisect(BAND_PIXELS, shape[1] * shape[2])
        if self.copy is None or self.changes < CHANGES_BEFORE_COPYING or band == len(BAND_PIXELS):
            return self.request
        if band not in self.by_band:
            self.by_band[band] = self.copy().create_infer_request()
        return self.by_band[band]

    def _take_if_same(self, compiled: Any, images: np.ndarray, expected: Outputs) -> None:
        request = compiled.create_infer_request()
        self.patience *= 2  # so that short runs of many sizes don't each pay for a compile
        # Some layers then round differently, and a result must not depend on what came before it.
        if all(map(np.array_equal, _infer(request, images), expected, strict=True)):
            self.fixed = {images.shape: request}
        else:
            self.patience = math.inf


def _infer(request: Any, images: np.ndarray) -> Outputs:
    """The arrays are the request's own, and last until its next run."""
    outputs = request.infer([images], share_inputs=images.flags.writeable, share_outputs=True)
    return outputs[0], outputs[1]


def _copy_passing(logits: np.ndarray, offsets: np.ndarray, lowest_logit: float) -> RawOutputs:
    passing = np.flatnonzero(~(logits <= lowest_logit))  # as what is not a number must
    numbers = np.unique(passing // logits.shape[2])
    return RawOutputs(logits.take(numbers, axis=1), offsets.take(numbers, axis=1), numbers)
