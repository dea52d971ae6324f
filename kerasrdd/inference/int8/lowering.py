"""Rewrites an OpenVINO graph so that its convolutions run in 8 bits."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from kerasrdd.inference.int8.calibration import Levels
from kerasrdd.inference.int8.measuring import DEPTHWISE, ON_PIXELS, convolutions_of, kernel_of
from kerasrdd.inference.int8.rounding import STEPS, Grid, grid_for, pixel_grid, round_kernel
from kerasrdd.inference.runtime import ov

ops = ov.opset13


def lowered(graph: ov.Model, levels: Mapping[str, Levels]) -> ov.Model:
    """Returns a copy in 8 bits; or in floats, if `levels` were measured on another graph.

    Only what convolutions take in is rounded. Sums, gates and outputs stay as they are.
    """
    graph = graph.clone()
    convolutions = convolutions_of(graph)
    widths = {key: _inputs_of(node) for key, node in convolutions.items()}
    if widths != {key: len(taken.mean) for key, taken in levels.items()}:
        return graph
    keys_by_input = defaultdict(list)
    for key, convolution in convolutions.items():
        source = convolution.input_value(0)
        keys_by_input[source.get_node().name, source.get_index()].append(key)
    for keys in keys_by_input.values():
        readers = [convolutions[key] for key in keys]
        depthwise = all(reader.get_type_name() == DEPTHWISE for reader in readers)
        taken = levels[keys[0]]
        grid = pixel_grid(taken) if keys[0].startswith(ON_PIXELS) else grid_for(taken, depthwise)
        numbers = _on_grid(readers[0].input_value(0), grid)
        for reader in readers:
            _lower(reader, numbers, grid, taken.mean)
    graph.validate_nodes_and_infer_types()
    return graph


def _on_grid(values: ov.Output, grid: Grid) -> ov.Node:
    """A concatenation's parts are rounded before it, where each fuses with what made it."""
    node = values.get_node()
    if _joins_channels(node):
        parts = node.input_values()
        ends = np.cumsum([0, *map(_channels, parts)])
        grids = [Grid(grid.steps[a:b], grid.zero, grid.offsets[a:b]) for a, b in pairwise(ends)]
        return ops.concat(list(map(_on_grid, parts, grids, strict=True)), axis=1)
    least, most = -grid.zero, STEPS - grid.zero
    limits = [_by_channel(grid.offsets + number * grid.steps) for number in (least, most)]
    return ops.fake_quantize(values, *limits, _constant(least), _constant(most), STEPS + 1)


def _lower(convolution: ov.Node, numbers: ov.Node, grid: Grid, mean: np.ndarray) -> None:
    exact = kernel_of(convolution)
    rounded = round_kernel(exact, grid, mean)
    kernel = ops.convert(ops.constant(rounded.numbers), "f32")
    kernel = ops.multiply(kernel, _constant(rounded.scales[:, None, None, None]))
    if convolution.get_type_name() == DEPTHWISE:
        kernel = ops.reshape(kernel, np.array(exact.shape), special_zero=False)
    convolution.input(0).replace_source_output(numbers.output(0))
    convolution.input(1).replace_source_output(kernel.output(0))
    uses = convolution.output(0).get_target_inputs()
    shifted = ops.add(convolution, _by_channel(rounded.shifts))
    for use in uses:
        use.replace_source_output(shifted.output(0))


def _inputs_of(convolution: ov.Node) -> int:
    axis = 0 if convolution.get_type_name() == DEPTHWISE else 1
    return int(kernel_of(convolution).shape[axis])


def _joins_channels(node: ov.Node) -> bool:
    if node.get_type_name() != "Concat" or node.get_axis() != 1:
        return False
    return all(part.get_partial_shape()[1].is_static for part in node.input_values())


def _channels(values: ov.Output) -> int:
    return int(values.get_partial_shape()[1].get_length())


def _by_channel(values: np.ndarray) -> ov.Node:
    return _constant(values[None, :, None, None])


def _constant(values: ArrayLike) -> ov.Node:
    return ops.constant(np.asarray(values, np.float32))
