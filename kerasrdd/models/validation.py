"""Scores a model on batches, for `evaluate` and so for `fit`'s validation."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops

from kerasrdd.boxes import to_corners
from kerasrdd.evaluation.voc import FIGURES, LOWEST_SCORE, Scorer
from kerasrdd.models.targets import standard_targets

if TYPE_CHECKING:
    from kerasrdd.models.detector import Detector


def validate(
    model: "Detector", batches: Iterable[tuple[Any, Any]], callbacks: keras.callbacks.CallbackList
) -> dict[str, float]:
    callbacks.on_test_begin()
    scorer, losses, sizes = Scorer(model.classes), [], []
    for step, (images, y) in enumerate(batches):
        callbacks.on_test_batch_begin(step)
        outputs = model.raw_outputs(images)
        losses.append(model.validation_loss(images, y, outputs))
        sizes.append(len(images))
        targets = standard_targets(y, model.bounding_box_format)
        targets = {key: ops.convert_to_numpy(value) for key, value in targets.items()}
        for row, found in enumerate(model.decode_batch(images, outputs, LOWEST_SCORE)):
            real = targets["labels"][row] >= 0
            truth = {key: value[row][real] for key, value in targets.items()}
            corners = truth["corners"] if "corners" in truth else to_corners(truth["boxes"])
            difficult = truth.get("difficult", np.zeros(len(corners))).astype(bool)
            scorer.add(
                found.boxes,
                found.scores,
                found.labels,
                corners.astype(float),
                truth["labels"],
                difficult,
            )
        callbacks.on_test_batch_end(step, {"loss": float(np.average(losses, weights=sizes))})
    result = scorer.result()
    logs = {"loss": float(np.average(losses, weights=sizes)), **{k: result[k] for k in FIGURES}}
    callbacks.on_test_end(logs)
    return logs
