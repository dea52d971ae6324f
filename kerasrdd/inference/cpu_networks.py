"""One set of weights on the CPU, at its fastest safe precision or in float32."""

import threading
from functools import partial
from typing import Any

from kerasrdd.inference import runtime
from kerasrdd.inference.int8.calibration import Calibration
from kerasrdd.inference.int8.lowering import lowered
from kerasrdd.inference.networks import Demand, Network
from kerasrdd.inference.runtime import CompiledNetwork, Shape

MOST_SMALL_BYTES = 32 * 2**20  # a larger network gains too small a share from being compiled again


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
        self.exports: dict[bool, bytes] = {}
        if exported:
            self.exports[False] = exported
            self.networks[False] = self._network(self._imported(False), False)

    def __call__(self, demand: Demand) -> Network:
        return partial(self.network(demand.full_precision), demand.lowest_logit)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.graph, self.calibration)

    def network(self, full: bool) -> CompiledNetwork:
        """Returns that of full precision, or of the default one."""
        with self.lock:
            if full not in self.networks:
                self.networks[full] = self._network(self._compiled(full), full)
            return self.networks[full]

    def to_parts(self) -> list[bytes]:
        """Returns what `from_parts` takes, on this machine."""
        return [*self.graph, self.calibration.encode(), self._exported(full=False)]

    @classmethod
    def from_parts(
        cls, structure: bytes, weights: bytes, calibration: bytes, exported: bytes
    ) -> CpuNetworks:
        return cls((structure, weights), calibration.decode(), exported)

    def _is_int8(self, full: bool) -> bool:
        return not full and bool(self.calibration) and runtime.has_int8()

    def _keeps_float32(self, full: bool) -> bool:
        """Between 8-bit layers too, so that results are those that were checked, on any CPU."""
        return full or self._is_int8(full)

    def _compiled(self, full: bool, shape: Shape | None = None) -> Any:
        graph = runtime.graph_from_bytes(*self.graph)
        if self._is_int8(full):
            graph = lowered(graph, Calibration.from_json(self.calibration).levels)
        if shape is not None:
            graph.reshape(list(shape))
        return runtime.compile_graph(graph, self._keeps_float32(full), self.threads)

    def _exported(self, full: bool) -> bytes:
        if full not in self.exports:
            self.exports[full] = runtime.export_compiled(self.network(full).compiled)
        return self.exports[full]

    def _imported(self, full: bool) -> Any:
        return runtime.import_compiled(
            self._exported(full), self._keeps_float32(full), self.threads
        )

    def _network(self, compiled: Any, full: bool) -> CompiledNetwork:
        if len(self.graph[1]) > MOST_SMALL_BYTES:
            return CompiledNetwork(compiled)
        # In 8 bits a graph of fixed size rounds differently, so it could never be used.
        compile_for = None if self._is_int8(full) else partial(self._compiled, full)
        return CompiledNetwork(compiled, compile_for, partial(self._imported, full))
