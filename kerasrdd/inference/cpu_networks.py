"""One set of weights on the CPU, at its fastest safe precision or in float32."""

import threading
from functools import partial
from typing import Any

from kerasrdd.inference import runtime
from kerasrdd.inference.int8.calibration import Calibration
from kerasrdd.inference.int8.lowering import lowered
from kerasrdd.inference.networks import Demand
from kerasrdd.inference.runtime import CompiledNetwork, Shape, ov

MOST_FIXED_BYTES = 32 * 2**20  # a larger network compiles slowly, and gains too small a share


class CpuNetworks:
    """Compiles each precision when it is first asked for. It pickles without TensorFlow.

    Args:
        graph: The float32 graph, as `graph_to_bytes` gives it.
        calibration: As JSON, if the weights have been shown safe in 8 bits.
        exported: The default precision, as this machine has compiled it before.
    """

    def __init__(
        self, graph: tuple[bytes, bytes], calibration: str = "", exported: bytes = b""
    ) -> None:
        self.graph = graph
        self.calibration = calibration
        self.threads: int | None = None  # by default, one for each core
        self.lock = threading.Lock()
        self.networks: dict[bool, CompiledNetwork] = {}
        if exported:
            self.networks[False] = self._network(runtime.import_compiled(exported), False)

    def __call__(self, demand: Demand) -> CompiledNetwork:
        full = demand.full_precision
        with self.lock:
            if full not in self.networks:
                in_int8 = None if full else self._int8_graph()
                self.networks[full] = self._network(self._compile(full, in_int8), full)
            return self.networks[full]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.graph, self.calibration)

    def to_parts(self) -> list[bytes]:
        """Returns what `from_parts` takes, on this machine."""
        exported = bytes(self(Demand()).compiled.export_model().getvalue())
        return [*self.graph, self.calibration.encode(), exported]

    @classmethod
    def from_parts(
        cls, structure: bytes, weights: bytes, calibration: bytes, exported: bytes
    ) -> "CpuNetworks":
        return cls((structure, weights), calibration.decode(), exported)

    def _int8_graph(self) -> ov.Model | None:
        if not (self.calibration and runtime.has_int8()):
            return None
        levels = Calibration.from_json(self.calibration).levels
        return lowered(runtime.graph_from_bytes(*self.graph), levels)

    def _compile(self, full_precision: bool, in_int8: ov.Model | None) -> Any:
        if in_int8 is not None:  # float32 between its layers keeps results as they were checked
            return runtime.compile_graph(in_int8, float32=True, threads=self.threads)
        graph = runtime.graph_from_bytes(*self.graph)
        return runtime.compile_graph(graph, full_precision, self.threads)

    def _compile_for(self, full_precision: bool, shape: Shape) -> Any:
        graph = runtime.graph_from_bytes(*self.graph)
        graph.reshape(list(shape))
        return runtime.compile_graph(graph, full_precision, self.threads)

    def _network(self, compiled: Any, full_precision: bool) -> CompiledNetwork:
        # In 8 bits a graph of fixed size rounds differently, so it could never be used.
        is_float = full_precision or not (self.calibration and runtime.has_int8())
        if is_float and len(self.graph[1]) <= MOST_FIXED_BYTES:
            return CompiledNetwork(compiled, partial(self._compile_for, full_precision))
        return CompiledNetwork(compiled)
