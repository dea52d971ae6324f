"""Lowers an OpenVINO export's convolutions to 8 bits, and measures what that gains and costs."""

import logging
import time
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.evaluation.comparison import Truth
from kerasrdd.evaluation.voc import Scorer
from kerasrdd.export import openvino
from kerasrdd.export.checking import exported_detections
from kerasrdd.export.examples import Example
from kerasrdd.export.graph import Exportable, Runner
from kerasrdd.inference.runtime import ov

import nncf  # isort: skip  # after the runtime, which switches off the telemetry that it shares

CONVOLUTIONS = ("Convolution", "GroupConvolution")


def quantise(path: Path, examples: list[Example], model: Exportable) -> dict[str, Any]:
    """Rewrites the export at `path`. Half the examples calibrate it, and the others score it."""
    if len(examples) < 2:
        raise InputError("int8 needs two images at least, and some dozens are better")
    exact = openvino.load(path)
    graph = ov.Core().read_model(path.read_bytes(), path.with_suffix(".bin").read_bytes())
    nncf.set_log_level(logging.ERROR)
    graph = nncf.quantize(
        graph,
        nncf.Dataset([example.image[None] for example in examples[::2]]),
        subset_size=len(examples[::2]),
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.Scope(names=_outside_network(graph), validate=False),
    )
    openvino.save(graph, path)
    held_out = examples[1::2]
    labelled = all(example.truth is not None for example in held_out)
    runs = {"float32": exact, "int8": openvino.load(path)}
    figures = {name: _measure(run, exact, held_out, labelled, model) for name, run in runs.items()}
    return {"images": len(held_out), "truth": "labels" if labelled else "float32", **figures}


def _outside_network(graph: ov.Model) -> list[str]:
    """Returns the nodes that scale, decode and suppress, and the convolutions that give boxes."""
    nodes = graph.get_ordered_ops()
    after: set[str] = set()
    before: set[str] = set()
    for node in nodes:
        sources = {value.get_node().get_name() for value in node.input_values()}
        if node.get_type_name() in CONVOLUTIONS or sources & after:
            after.add(node.get_name())
    for node in reversed(nodes):
        if node.get_type_name() in CONVOLUTIONS or node.get_name() in before:
            before |= {value.get_node().get_name() for value in node.input_values()}
    return [node.friendly_name for node in nodes if node.get_name() not in after & before]


def _measure(
    run: Runner, exact: Runner, examples: list[Example], labelled: bool, model: Exportable
) -> dict[str, float]:
    scorer, seconds = Scorer(model.record.classes), []
    for image, truth in examples:
        found = exported_detections(run, image, model)
        started = time.perf_counter()  # of a second call, which has its sizes prepared
        run(image[None])
        seconds.append(time.perf_counter() - started)
        if labelled and truth is not None:
            objects = Truth(truth.corners, truth.labels, truth.difficult)
        else:
            wanted = exported_detections(exact, image, model)
            objects = Truth(wanted.corners, wanted.labels, np.zeros(len(wanted), bool))
        scorer.add(found, objects)
    if not scorer.counts.any():
        raise InputError("int8 needs images that hold objects which the model finds")
    scores = scorer.result()
    return {"ms": 1e3 * float(np.median(seconds)), "ap50": scores["ap50"], "ap75": scores["ap75"]}
