"""Runs a network on Keras's back end, and fetches from the device only the anchors that count."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops

from kerasrdd.inference.networks import RawOutputs
from kerasrdd.layers.base import Tensor
from kerasrdd.models.backend import compile_function

FIRST_ROWS, GROWTH = 1024, 8  # the count of rows is fixed at a time, since XLA needs that


class Selector:
    """Gives each image of a batch the outputs of its anchors whose best logit passes a limit."""

    def __init__(self, forward: Callable[[Any], dict[str, Tensor]]) -> None:
        self.forward = forward
        self.best_rows = compile_function(_best_rows, static=("rows",))

    def __call__(self, lowest_logit: float, images: np.ndarray) -> list[RawOutputs]:
        outputs = self.forward(images)
        anchor_count, rows = outputs["logits"].shape[1], FIRST_ROWS
        while True:
            chosen = self.best_rows(outputs, rows=min(rows, anchor_count))
            best, numbers, logits, offsets = map(ops.convert_to_numpy, chosen)
            if rows >= anchor_count or (best[:, -1] <= lowest_logit).all():
                break
            rows *= GROWTH
        results = []
        for image in range(len(images)):
            passing = np.flatnonzero(best[image] > lowest_logit)
            passing = passing[np.argsort(numbers[image, passing])]  # ties then fall as on a CPU
            results.append(
                RawOutputs(
                    logits[image, passing][None],
                    offsets[image, passing][None],
                    numbers[image, passing],
                )
            )
        return results


def _best_rows(outputs: dict[str, Tensor], rows: int) -> tuple[Tensor, ...]:
    logits = outputs["logits"]
    # A model that has diverged must be noticed, so what is not a number ranks first.
    best, numbers = ops.top_k(ops.max(ops.where(ops.isnan(logits), np.inf, logits), axis=-1), rows)
    return (
        best,
        numbers,
        ops.take_along_axis(logits, numbers[..., None], axis=1),
        ops.take_along_axis(outputs["offsets"], numbers[..., None], axis=1),
    )
