"""Scores a model on batches, for `evaluate` and so for `fit`'s validation.

Each image goes through the same search and scoring as a dataset's do in `kerasrdd.evaluate`.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasrdd.boxes import to_corners
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.evaluation.comparison import Truth
from kerasrdd.evaluation.scoring import as_envelopes
from kerasrdd.evaluation.voc import FIGURES, LOWEST_SCORE, Scorer
from kerasrdd.inference.predictor import Predictor
from kerasrdd.models.backend import Outputs
from kerasrdd.models.network import DetectorNetwork
from kerasrdd.models.targets import standard_targets
from kerasrdd.options import SearchOptions
from kerasrdd.record import RGB


def validate(
    model: DetectorNetwork,
    batches: Iterable[tuple[Any, Any]],
    callbacks: keras.callbacks.CallbackList,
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
        for row, image in enumerate(ops.convert_to_numpy(images)):
            found = _search(model, image, _row_of(outputs, row))
            labelled = _row_of(targets, row)
            if "envelopes" in labelled:
                found = as_envelopes(found, labelled["envelopes"][found.labels])
            scorer.add(found, _truth(labelled))
        callbacks.on_test_batch_end(step, {"loss": float(np.average(losses, weights=sizes))})
    result = scorer.result()
    logs = {"loss": float(np.average(losses, weights=sizes)), **{k: result[k] for k in FIGURES}}
    callbacks.on_test_end(logs)
    return logs


def _row_of(batch: dict[str, np.ndarray], row: int) -> dict[str, np.ndarray]:
    return {key: value[row] for key, value in batch.items()}


def _search(model: DetectorNetwork, image: np.ndarray, outputs: Outputs) -> ScoredBoxes:
    """Searches an image that is scaled already, and whose `outputs` at that size are at hand."""
    padded = tuple(int(side) for side in model.padded_size(image[None]))

    def network(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if images.shape[1:3] == padded:
            return outputs["logits"][None], outputs["offsets"][None]
        other = model.raw_outputs(images)
        return other["logits"], other["offsets"]

    halvings = model.record.halvings
    # Its bands have been chosen and stretched, too.
    bands = None if image.shape[-1] == RGB else range(1, image.shape[-1] + 1)
    record = replace(model.record.at_scale(1.0), halvings=halvings, bands=bands, stretch=None)
    pixels = np.rint(image).clip(0, 255).astype(np.uint8)
    predictor = Predictor(lambda _: network, record, model.anchors)
    (found,) = predictor.search([pixels], SearchOptions(LOWEST_SCORE))
    return found


def _truth(targets: dict[str, np.ndarray]) -> Truth:
    real = targets["labels"] >= 0
    corners = (
        targets["corners"][real] if "corners" in targets else to_corners(targets["boxes"][real])
    )
    difficult = targets.get("difficult", np.zeros(len(real)))[real].astype(bool)
    return Truth(corners.astype(float), targets["labels"][real], difficult, targets.get("labelled"))
