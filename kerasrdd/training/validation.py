"""Scores a run's model on its validation images, or on as many of them as there is time for."""

import math
import time
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kerasrdd.data import Dataset
from kerasrdd.evaluation.assessment import matched
from kerasrdd.evaluation.results import Results
from kerasrdd.evaluation.scoring import found_in, most_candidates_for
from kerasrdd.evaluation.voc import AP_FIGURES, Scorer
from kerasrdd.record import Record

if TYPE_CHECKING:
    from kerasrdd.models import Detector

# With fewer objects than this a score is mostly noise, so it may take so many times as long.
LEAST_OBJECTS, MOST_OVERTIME = 100, 3
THRESHOLD_RANGE = (0.05, 0.7)


class Validation(NamedTuple):
    """`images` are those that were scored, with their labels as the model's boxes suit them."""

    images: Dataset
    results: Results
    scorer: Scorer
    record: Record
    seconds_per_image: float

    def logs(self) -> dict[str, float]:
        figures = self.scorer.result()
        return {f"val_{key}": figures[key] for key in AP_FIGURES}

    def with_best_threshold(self) -> "Validation":
        """Gives the record the threshold of the best F1, if anything was found."""
        best = self.scorer.best_threshold()
        if best is None:
            return self
        threshold = float(np.clip(round(best, 2), *THRESHOLD_RANGE))
        return self._replace(record=replace(self.record, threshold=threshold))


def validate(model: "Detector", dataset: Dataset, seconds: float = math.inf) -> Validation:
    """Takes the images in order, until `seconds` have passed since the first, which compiles."""
    predictor = replace(model.predictor(), most_candidates=most_candidates_for(dataset))
    results = Results(list(model.record.classes), {})
    samples, objects = [], 0
    started, spent = 0.0, 0.0
    with closing(found_in(predictor, dataset)) as stream:
        for sample, found in stream:
            now = time.monotonic()
            started = started or now
            spent = now - started
            results.by_image[sample.name] = found
            samples.append(sample)
            objects += int(np.count_nonzero(~sample.difficult))
            allowed = seconds if objects >= LEAST_OBJECTS else MOST_OVERTIME * seconds
            if spent > allowed:
                break
    images = replace(dataset, samples=samples).suited_to(model.anchors)
    per_image = spent / max(len(samples) - 1, 1)
    return Validation(images, results, matched(results, images), model.record, per_image)
