"""Measures a model for 8 bits, and checks on labelled images that it loses nothing by them."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.data import Dataset
from kerasrdd.data.augment import ALTERATIONS
from kerasrdd.errors import InputError
from kerasrdd.evaluation.assessment import matched
from kerasrdd.evaluation.results import Results
from kerasrdd.evaluation.scoring import found_in, most_candidates_for
from kerasrdd.evaluation.voc import Scorer
from kerasrdd.imagery.images import pad_image
from kerasrdd.inference.int8.calibration import Calibration, digest_of
from kerasrdd.inference.int8.drift import Drift, drift_of
from kerasrdd.inference.networks import Demand, Network, Networks
from kerasrdd.inference.predictor import Predictor
from kerasrdd.models.backend import on_tensorflow
from kerasrdd.models.predicting import Predicting
from kerasrdd.options import SearchOptions

MEASURED_IMAGES = 48
MEASURED_PIXELS, COMPARED_PIXELS = 6 * 2**20, 2 * 2**20
ALTERED_EVERY = 3
COLOUR_STRENGTH = 2.0  # twice that of training
ALLOWED_LOSS = {"ap50": 0.005, "ap75": 0.01}
CHANCE = 50  # so the allowance grows below 2,500 objects, and the drift has more say
MOST_DRIFT = Drift(score=0.025, box=0.05)
# With less to go on, a check would show nothing.
LEAST_OBJECTS, LEAST_IMAGES, LEAST_AP50 = 30, 6, 0.1
PASSES = 4  # over the images: as they are and altered, in each precision


class Scores(NamedTuple):
    """`ap50` and `ap75`, with each class weighed by its objects, so that rare ones add no noise."""

    float32: dict[str, float]
    int8: dict[str, float]
    objects: int

    @property
    def is_safe(self) -> bool:
        if self.objects < LEAST_OBJECTS or self.float32["ap50"] < LEAST_AP50:
            return False
        # Any rounding moves some objects across a limit, either way, as a random walk does.
        chance = CHANCE / math.sqrt(self.objects)
        return all(
            self.float32[key] - self.int8[key] <= allowed * max(chance, 1)
            for key, allowed in ALLOWED_LOSS.items()
        )


def obstacle_to_calibrating() -> str | None:
    if not on_tensorflow():
        return "calibrating needs the TensorFlow back end: save the model, and load it there"
    from kerasrdd.inference.runtime import has_int8  # no other back end needs OpenVINO

    return None if has_int8() else "calibrating needs an x86 CPU, since no other runs in 8 bits"


def calibrated(
    model: Predicting, train: Dataset, val: Dataset, seconds: float
) -> tuple[Calibration | None, dict[str, Any]]:
    """Returns the calibration if it is safe, and `Detector.calibrate`'s report."""
    if obstacle := obstacle_to_calibrating():
        raise InputError(obstacle)
    from kerasrdd.export.network import to_openvino
    from kerasrdd.inference.cpu_networks import CpuNetworks
    from kerasrdd.inference.int8.measuring import measure
    from kerasrdd.inference.runtime import graph_to_bytes

    started = time.monotonic()
    graph = to_openvino(model.forward, model.record.channels)
    levels = measure(graph, list(_tiles(model, train, MEASURED_PIXELS, seed=0)))
    calibration = Calibration(digest_of(model.get_weights()), levels)
    networks = CpuNetworks(graph_to_bytes(graph), calibration.to_json())
    drift = drift_of(networks, model.anchors, _tiles(model, val, COMPARED_PIXELS, seed=1))
    predictor = Predictor(networks, model.record, model.anchors, most_candidates_for(val))
    seconds_left = seconds - (time.monotonic() - started)
    val, plain = _plain_scores(predictor, val.in_fair_order(), seconds_left / PASSES)
    altered = _altered_scores(predictor, val)
    is_steady = drift.score <= MOST_DRIFT.score and drift.box <= MOST_DRIFT.box
    is_safe = is_steady and plain.is_safe and altered.is_safe
    report = {
        "int8": is_safe,
        "images": len(val),
        "objects": plain.objects,
        "as_they_are": {"float32": plain.float32, "int8": plain.int8},
        "altered": {"float32": altered.float32, "int8": altered.int8},
        "drift": drift._asdict(),
    }
    return calibration if is_safe else None, report


def _tiles(model: Predicting, dataset: Dataset, pixels: int, seed: int) -> Iterator[np.ndarray]:
    """Yields training tiles, which show every class at every size; a few of them altered."""
    some = dataset.in_fair_order()[:MEASURED_IMAGES]
    augmentation = replace(some.suited_to(model.anchors).augmentation(), colour=COLOUR_STRENGTH)
    batches = some.batches(model, batch_size=1, augment=augmentation, seed=seed)
    changes = cycle(ALTERATIONS.values())
    multiple = model.anchors.size_multiple
    for number in range(math.ceil(pixels / model.record.tile_size**2)):
        (tile,), _ = batches.batch(number)
        if number % ALTERED_EVERY == 0:
            tile = next(changes)(tile)
        yield pad_image(tile, multiple)


def _plain_scores(predictor: Predictor, val: Dataset, seconds: float) -> tuple[Dataset, Scores]:
    """Returns the images that float32 has had time for, and both precisions' scores on them."""
    exact = _search(predictor, val, full_precision=True, seconds=seconds)
    val = val[: len(exact)]
    return val, _scores(predictor, val, exact, _search(predictor, val, full_precision=False))


def _altered_scores(predictor: Predictor, val: Dataset) -> Scores:
    """Each alteration takes a share of the images."""
    exact: dict[str, Any] = {}
    lowered: dict[str, Any] = {}
    for first, change in enumerate(ALTERATIONS.values()):
        share = val[first :: len(ALTERATIONS)]
        altered = with_altered_images(predictor, change)
        exact |= _search(altered, share, full_precision=True)
        lowered |= _search(altered, share, full_precision=False)
    return _scores(predictor, val, exact, lowered)


def with_altered_images(
    predictor: Predictor, change: Callable[[np.ndarray], np.ndarray]
) -> Predictor:
    return replace(predictor, networks=partial(_altered_network, predictor.networks, change))


def _altered_network(
    networks: Networks, change: Callable[[np.ndarray], np.ndarray], demand: Demand
) -> Network:
    network = networks(demand)
    return lambda images: network(change(images[0])[None])


def _search(
    predictor: Predictor, images: Dataset, full_precision: bool, seconds: float = math.inf
) -> dict[str, Any]:
    """Returns the boxes by image. It overruns `seconds` only to reach enough to go on."""
    by_image: dict[str, Any] = {}
    if not len(images):
        return by_image
    objects = 0
    deadline = time.monotonic() + seconds
    options = SearchOptions(full_precision=full_precision)
    with closing(found_in(predictor, images, options)) as stream:
        for sample, found in stream:
            by_image[sample.name] = found
            objects += int(np.count_nonzero(~sample.difficult))
            is_enough = objects >= LEAST_OBJECTS and len(by_image) >= LEAST_IMAGES
            if is_enough and time.monotonic() > deadline:
                break
    return by_image


def _scores(
    predictor: Predictor, images: Dataset, exact: dict[str, Any], lowered: dict[str, Any]
) -> Scores:
    images = images.suited_to(predictor.anchors)
    classes = list(predictor.record.classes)
    scorers = [matched(Results(classes, by_image), images) for by_image in (exact, lowered)]
    float32, int8 = map(_by_objects, scorers)
    return Scores(float32, int8, int(scorers[0].counts.sum()))


def _by_objects(scorer: Scorer) -> dict[str, float]:
    per_class = scorer.result()["per_class"].values()
    counts = scorer.counts[scorer.counts > 0]
    return {
        key: float(np.average([row[key] for row in per_class], weights=counts))
        for key in ALLOWED_LOSS
    }
