"""Translates a detector's network into the OpenVINO graph that `detect` runs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from kerasrdd.export.graph import traced
from kerasrdd.inference.runtime import ov, passes
from kerasrdd.record import RGB

PROBE_SIDE = 256


def to_openvino(network: Callable[[Any], dict[str, Any]], channels: int = RGB) -> ov.Model:
    """Returns a graph from one 8-bit image, of any padded size, to `logits` and `offsets`."""

    @tf.function(autograph=False)
    def forward(images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        outputs = traced(network, tf.cast(images, tf.float32))
        return outputs["logits"], outputs["offsets"]

    signature = tf.TensorSpec((1, None, None, channels), tf.uint8, name="images")
    graph = ov.convert_model(forward.get_concrete_function(signature), share_weights=False)
    # The converter makes an output of every unused size, too.
    results = [
        result for result in graph.get_results() if len(result.input(0).get_partial_shape()) == 3
    ]
    graph = ov.Model(results, graph.get_parameters())
    if any(_dilations(graph)):
        _fuse_dilations(graph, channels)
    return graph


def _fuse_dilations(graph: ov.Model, channels: int) -> None:
    """Restores a user's dilated convolutions, which TensorFlow writes as three slow operations.

    OpenVINO does this itself only for images of a fixed size.
    """
    sized = graph.clone()
    sized.reshape([1, PROBE_SIDE, PROBE_SIDE, channels])
    folding = passes.Manager()
    folding.register_pass(passes.ConstantFolding())
    folding.run_passes(sized)
    keeps_size = {
        after.friendly_name: list(before.get_input_shape(0))[2:] == list(after.shape)[2:]
        for before, _, after in _dilations(sized)
    }
    for before, conv, after in _dilations(graph):
        if not keeps_size[after.friendly_name]:
            continue
        rates = before.input_value(1).get_node().get_data()[2:]
        margins = (rates * (np.array(conv.get_input_shape(1))[2:] // 2)).tolist()
        fused = ov.opset13.convolution(
            before.input_value(0), conv.input_value(1), [1, 1], margins, margins, rates.tolist()
        )
        after.output(0).replace(fused.output(0))
    graph.validate_nodes_and_infer_types()


def _dilations(graph: ov.Model) -> Iterator[tuple[ov.Node, ov.Node, ov.Node]]:
    for conv in graph.get_ops():
        if conv.get_type_name() == "Convolution" and conv.get_input_shape(1)[-1] % 2:
            before = conv.input_value(0).get_node()
            after, *others = (use.get_node() for use in conv.output(0).get_target_inputs())
            kinds = before.get_type_name(), after.get_type_name()
            if kinds == ("SpaceToBatch", "BatchToSpace") and not others:
                yield before, conv, after
