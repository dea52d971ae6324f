"""LiteRT, formerly TensorFlow Lite: one image at a time, with built-in operators alone."""

from pathlib import Path
from typing import Any

import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from kerasrdd.export.graph import Runner

BATCH = 1


def write(function: Any, weights: list[Any], path: Path, description: str) -> None:
    module = tf.Module()
    module.weights = weights
    functions = [function.get_concrete_function()]
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions(functions, module).convert())


def load(path: Path) -> Runner:
    run = Interpreter(model_content=path.read_bytes()).get_signature_runner()
    return lambda images: dict(run(images=images))
