"""Runs a network on the CPU with OpenVINO, in reduced precision where the CPU has it natively."""

import math
import os
import tempfile
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

# OpenVINO reports usage as it is imported, unless told not to. Import it through this module.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as ov
from openvino import passes

__all__ = ["CompiledNetwork", "machine_fingerprint", "ov", "passes"]

Outputs = tuple[np.ndarray, np.ndarray]

FIRST_PATIENCE = 4.0  # images of one size in a row
MOST_FIXED_BYTES = 32 * 2**20  # a larger network compiles slowly, and gains too small a share


@cache
def _core() -> ov.Core:
    return ov.Core()


def machine_fingerprint() -> list[str]:
    """Returns everything about this machine that a compiled network depends on."""
    names = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES", "RANGE_FOR_STREAMS")
    return [ov.__version__, *(str(_core().get_property("CPU", name)) for name in names)]


class CompiledNetwork:
    """A `Network` for images of any size. Calls from several threads take turns.

    If `graph` can give a copy of its graph, it is compiled again for a size that keeps coming.
    OpenVINO then drops the transposes at both ends: a tenth of a small network's time.
    """

    def __init__(self, compiled: Any, graph: Callable[[], ov.Model] | None) -> None:
        self.compiled, self.graph = compiled, graph
        self.request = compiled.create_infer_request()
        self.fixed: dict[tuple[int, ...], Any] = {}
        self.last_shape: tuple[int, ...] = ()
        self.repeats, self.patience = 0, FIRST_PATIENCE
        self.lock = threading.Lock()

    @classmethod
    def from_graph(cls, graph: ov.Model) -> "CompiledNetwork":
        constants = (node for node in graph.get_ops() if node.get_type_name() == "Constant")
        small = sum(node.get_byte_size() for node in constants) <= MOST_FIXED_BYTES
        return cls(_compile(graph), graph.clone if small else None)

    @classmethod
    def from_parts(cls, compiled: bytes, *graph: bytes) -> "CompiledNetwork":
        read_graph = partial(_core().read_model, *graph) if graph else None
        return cls(_core().import_model(compiled, "CPU"), read_graph)

    def to_parts(self) -> list[bytes]:
        parts = [bytes(self.compiled.export_model().getvalue())]
        if self.graph is not None:
            with tempfile.TemporaryDirectory() as folder:  # OpenVINO writes graphs to files only
                ov.save_model(self.graph(), Path(folder, "graph.xml"), compress_to_fp16=False)
                parts += [Path(folder, name).read_bytes() for name in ("graph.xml", "graph.bin")]
        return parts

    def __call__(self, images: np.ndarray) -> Outputs:
        with self.lock:
            shape = images.shape
            outputs = _infer(self.fixed.get(shape, self.request), images)
            self.repeats = self.repeats + 1 if shape == self.last_shape else 1
            self.last_shape = shape
            if self.graph is not None and self.repeats >= self.patience and shape not in self.fixed:
                self._fix_size(self.graph(), images, outputs)
        return outputs

    def _fix_size(self, graph: ov.Model, images: np.ndarray, expected: Outputs) -> None:
        graph.reshape(list(images.shape))
        request = _compile(graph).create_infer_request()
        self.patience *= 2  # so that short runs of many sizes don't each pay for a compile
        # Some layers then round differently, and a result must not depend on what came before it.
        if all(map(np.array_equal, _infer(request, images), expected)):
            self.fixed = {images.shape: request}
        else:
            self.patience = math.inf


def _infer(request: Any, images: np.ndarray) -> Outputs:
    outputs = request.infer([images], share_inputs=images.flags.writeable)
    return outputs[0], outputs[1]


def _compile(graph: ov.Model) -> Any:
    return _core().compile_model(graph, "CPU", {"PERFORMANCE_HINT": "LATENCY"})
