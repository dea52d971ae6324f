"""Finds the convolutions of an OpenVINO graph, and measures what they take in."""

from collections.abc import Sequence

import numpy as np
import xxhash

from kerasrdd.inference.int8.calibration import Levels
from kerasrdd.inference.runtime import compile_graph, ov

PLAIN, DEPTHWISE = "Convolution", "GroupConvolution"
ON_PIXELS = "pixels:"  # starts the key of a convolution that no other feeds
ALL_BUT_CHANNELS = np.array([0, 2, 3])


def convolutions_of(graph: ov.Model) -> dict[str, ov.Node]:
    """Returns those that are worth lowering, by keys that outlast a change of converter.

    A converter's names and order do not. So a key hashes a kernel's signs, which no rounding
    changes, and the keys of the convolutions that feed it, which tell a shared kernel's uses apart.
    """
    convolutions = {}
    feeding: dict[str, set[str]] = {}
    for node in graph.get_ordered_ops():
        keys = set().union(*(feeding[value.get_node().name] for value in node.input_values()))
        if node.get_type_name() == "ShapeOf":
            keys = set()
        elif _is_worth_lowering(node):
            signs = np.packbits(kernel_of(node) > 0).tobytes()
            digest = xxhash.xxh3_64_hexdigest(signs + "".join(sorted(keys)).encode())
            key = digest if keys else ON_PIXELS + digest
            while key in convolutions:
                key += "+"
            convolutions[key] = node
            keys = {key}
        feeding[node.name] = keys
    return convolutions


def kernel_of(convolution: ov.Node) -> np.ndarray:
    """Returns (outputs, inputs, H, W); or for a depthwise one (channels, outputs, 1, H, W)."""
    return convolution.input_value(1).get_node().get_data()


def measure(graph: ov.Model, images: Sequence[np.ndarray]) -> dict[str, Levels]:
    """Runs a graph on (H, W, bands) images, and returns each convolution's levels over them all."""
    graph = graph.clone()
    convolutions = convolutions_of(graph)
    reductions = (ov.opset13.reduce_min, ov.opset13.reduce_max, ov.opset13.reduce_mean)
    probes = [
        reduce(convolution.input_value(0), ALL_BUT_CHANNELS)
        for convolution in convolutions.values()
        for reduce in reductions
    ]
    run = compile_graph(ov.Model(probes, graph.get_parameters()), float32=True)
    by_image = [run([image[None]]).to_tuple() for image in [*images, _extremes(images[0])]]
    by_probe = iter(zip(*by_image, strict=True))
    return {
        key: Levels(
            lowest=np.min(next(by_probe), axis=0),
            highest=np.max(next(by_probe), axis=0),
            mean=np.mean(next(by_probe), axis=0),
        )
        for key in convolutions
    }


def _extremes(like: np.ndarray) -> np.ndarray:
    """Returns an image that is half black and half white, so that any pixel is within range."""
    image = np.zeros_like(like)
    image[: len(image) // 2] = 255
    return image


def _is_worth_lowering(node: ov.Node) -> bool:
    """Those of attention, on one cell, cost nothing and steer whole channels."""
    kind = node.get_type_name()
    if kind not in (PLAIN, DEPTHWISE) or len(node.get_input_partial_shape(0)) != 4:
        return False
    if node.input_value(1).get_node().get_type_name() != "Constant":
        return False
    _, _, rows, cols = node.get_input_partial_shape(0)
    on_one_cell = rows == 1 and cols == 1
    return not on_one_cell and (kind == PLAIN or kernel_of(node).shape[2] == 1)
