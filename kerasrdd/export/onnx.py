"""ONNX, with NMS as a `Loop` of standard operators."""

import os
from pathlib import Path
from typing import Any

from kerasrdd.export.graph import INPUT, Runner

# ONNX Runtime reports usage unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import tf2onnx

BATCH = None
OPSET = 17


def write(function: Any, weights: list[Any], path: Path, description: str) -> None:
    graph, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=OPSET)
    for node in graph.graph.node:
        settings = {attribute.name: attribute for attribute in node.attribute}
        mode = settings.get("coordinate_transformation_mode")
        if mode is not None and mode.s == b"tf_half_pixel_for_nn":  # which this opset has dropped
            mode.s, settings["nearest_mode"].s = b"half_pixel", b"round_prefer_ceil"
    graph.metadata_props.add(key="kerasrdd", value=description)
    path.write_bytes(graph.SerializeToString())


def load(path: Path) -> Runner:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda images: dict(zip(names, session.run(None, {INPUT: images}), strict=True))
