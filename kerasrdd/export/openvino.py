"""OpenVINO's IR: an `.xml` graph, and its weights in a `.bin` beside it."""

import warnings
from pathlib import Path
from typing import Any

from kerasrdd.export.graph import Runner
from kerasrdd.inference.runtime import ov

BATCH = None


def write(function: Any, weights: list[Any], path: Path, description: str) -> None:
    graph = ov.convert_model(function.get_concrete_function(), share_weights=False)
    graph.set_rt_info(description, "kerasrdd")
    save(graph, path)


def save(graph: ov.Model, path: Path) -> None:
    # Left alone, OpenVINO lowers the precision wherever a device allows, coordinates included.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # it has no successor in Python yet
        for node in graph.get_ops():
            node.get_rt_info()["precise_0"] = ""
    ov.save_model(graph, path, compress_to_fp16=False)


def load(path: Path) -> Runner:
    core = ov.Core()
    core.set_property({"ENABLE_MMAP": False})  # the files are about to be moved
    compiled = core.compile_model(path, "CPU")
    return lambda images: {port.any_name: value for port, value in compiled([images]).items()}
