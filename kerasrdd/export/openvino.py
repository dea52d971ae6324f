"""Translates a detector's network into an OpenVINO graph."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from kerasrdd.inference.runtime import ov


def to_openvino(network: Callable[[Any], dict[str, Any]]) -> ov.Model:
    """Returns a graph from one 8-bit image, of any padded size, to `logits` and `offsets`."""

    @tf.function(autograph=False)
    def forward(images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        outputs = network(tf.cast(images, tf.float32))
        return outputs["logits"], outputs["offsets"]

    signature = tf.TensorSpec((1, None, None, 3), tf.uint8, name="images")
    graph = ov.convert_model(forward.get_concrete_function(signature), share_weights=False)
    _fuse_dilations(graph)
    return graph


def _fuse_dilations(graph: ov.Model) -> None:
    """Restores our dilated convolutions, which TensorFlow writes as three slow operations.

    OpenVINO does this itself only for images of a fixed size.
    """
    for after in graph.get_ops():
        if after.get_type_name() != "BatchToSpace" or "/dilated/" not in after.friendly_name:
            continue
        conv = _upstream(after, "Convolution")
        before = _upstream(conv, "SpaceToBatch")
        rate = int(before.input_value(1).get_node().get_data().max())
        margin = [rate * (conv.get_input_shape(1)[-1] // 2)] * 2
        fused = ov.opset13.convolution(
            conv.input_value(0), conv.input_value(1), [1, 1], margin, margin, [rate, rate]
        )
        conv.output(0).replace(fused.output(0))
        for reshuffle in (before, after):
            reshuffle.output(0).replace(reshuffle.input_value(0))
    graph.validate_nodes_and_infer_types()


def _upstream(node: ov.Node, kind: str) -> ov.Node:
    while node.get_type_name() != kind:
        node = node.input_value(0).get_node()
    return node
