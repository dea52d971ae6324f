"""Lowers an OpenVINO export's convolutions to 8 bits, and measures what that gains and costs."""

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
from kerasrdd.inference.int8.lowering import lowered
from kerasrdd.inference.int8.measuring import measure
from kerasrdd.inference.runtime import graph_from_bytes


def quantise(path: Path, examples: list[Example], model: Exportable) -> dict[str, Any]:
    """Rewrites the export at `path`. Half the examples calibrate it, and the others score it."""
    if len(examples) < 2:
        raise InputError("int8 needs two images at least, and some dozens are better")
    exact = openvino.load(path)
    graph = graph_from_bytes(path.read_bytes(), path.with_suffix(".bin").read_bytes())
    levels = measure(graph, [example.image for example in examples[::2]])
    openvino.save(lowered(graph, levels), path)
    held_out = examples[1::2]
    labelled = all(example.truth is not None for example in held_out)
    runs = {"float32": exact, "int8": openvino.load(path)}
    figures = {name: _measure(run, exact, held_out, labelled, model) for name, run in runs.items()}
    return {"images": len(held_out), "truth": "labels" if labelled else "float32", **figures}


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
