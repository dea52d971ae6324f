"""Runs a network on the CPU with OpenVINO, in reduced precision where the CPU has it natively."""

import os
import threading
from functools import cache
from typing import Any

import numpy as np

# OpenVINO reports usage as it is imported, unless told not to. Import it through this module.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as ov
from openvino import passes

__all__ = ["CompiledNetwork", "machine_fingerprint", "ov", "passes"]


@cache
def _core() -> ov.Core:
    return ov.Core()


def machine_fingerprint() -> list[str]:
    """Returns everything about this machine that a compiled network depends on."""
    names = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES", "RANGE_FOR_STREAMS")
    return [ov.__version__, *(str(_core().get_property("CPU", name)) for name in names)]


class CompiledNetwork:
    """A `Network` for images of any size. Calls from several threads take turns."""

    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled
        self.request = compiled.create_infer_request()
        self.lock = threading.Lock()

    @classmethod
    def from_graph(cls, graph: ov.Model) -> "CompiledNetwork":
        return cls(_core().compile_model(graph, "CPU", {"PERFORMANCE_HINT": "LATENCY"}))

    @classmethod
    def from_bytes(cls, blob: bytes) -> "CompiledNetwork":
        return cls(_core().import_model(blob, "CPU"))

    def to_bytes(self) -> bytes:
        return bytes(self.compiled.export_model().getvalue())

    def __call__(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with self.lock:
            outputs = self.request.infer([images], share_inputs=images.flags.writeable)
        return outputs[0], outputs[1]
