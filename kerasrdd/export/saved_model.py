"""TensorFlow's SavedModel: a folder, with the signature `serving_default` and a method `serve`."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from kerasrdd.export.graph import Runner

BATCH = None


def write(function: Any, weights: list[Any], path: Path, description: str) -> None:
    module = tf.Module()
    module.serve, module.weights = function, weights
    tf.saved_model.save(module, str(path), {"serving_default": function.get_concrete_function()})


def load(path: Path) -> Runner:
    module = tf.saved_model.load(str(path))
    return lambda images: {key: value.numpy() for key, value in module.serve(images).items()}
