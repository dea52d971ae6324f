"""Tells overhead imagery from photographs and other pictures, by a small trained classifier."""

from collections.abc import Callable, Sequence
from functools import cache

import cv2
import keras
import numpy as np
import safetensors.numpy

from kerasrdd import presets
from kerasrdd.data import Dataset, Sample
from kerasrdd.imagery.arrays import PLAIN_COUNTS
from kerasrdd.imagery.windows import window_around
from kerasrdd.layers import build_backbone
from kerasrdd.models.backend import compile_network, precision
from kerasrdd.record import Record

CLASSIFIER = presets.ZOO / "overhead" / presets.WEIGHTS
FEATURES_OF, BACKBONE = "hisfcos_nano_voc2007", "mobilenet_v3_large"
IMAGES_JUDGED, THUMBNAIL, LARGEST_WINDOW = 12, 160, 4096


def seen_from_above(dataset: Dataset, record: Record | None = None) -> bool:
    """Whether most of a dataset's images are georeferenced, or look like overhead imagery."""
    samples = [sample for sample in dataset if len(sample.labels)] or dataset.samples
    samples = samples[:: max(len(samples) // IMAGES_JUDGED, 1)][:IMAGES_JUDGED]
    if np.mean([sample.scene().georeference is not None for sample in samples]) > 0.5:
        return True
    if any(sample.array is not None and _is_multispectral(sample) for sample in samples):
        return True
    classifier = safetensors.numpy.load_file(CLASSIFIER)
    logits = features_of(samples, record) @ classifier["weights"] + classifier["bias"]
    return bool(np.median(logits) > 0)


def features_of(samples: Sequence[Sample], record: Record | None = None) -> np.ndarray:
    """Returns the mean of each of the backbone's channels over each image."""
    thumbnails = np.stack([_thumbnail(sample, record) for sample in samples])
    maps = map(keras.ops.convert_to_numpy, _backbone()(thumbnails.astype(np.float32)))
    return np.concatenate([level.mean(axis=(1, 2)) for level in maps], axis=1)


def _is_multispectral(sample: Sample) -> bool:
    return len(sample.scene().data_bands()) not in PLAIN_COUNTS


def _thumbnail(sample: Sample, record: Record | None) -> np.ndarray:
    scene = sample.scene(record).load()
    window = window_around(np.array(scene.shape[::-1]) / 2, LARGEST_WINDOW, scene.shape)
    return cv2.resize(scene.read(window), (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)


@cache
def _backbone() -> Callable[[np.ndarray], list[np.ndarray]]:
    with precision("float32"):
        backbone = build_backbone(BACKBONE, weights=None)
    stored = safetensors.numpy.load_file(presets.ZOO / FEATURES_OF / presets.WEIGHTS)
    for weight in backbone.weights:
        weight.assign(stored[f"backbone/{weight.path}"].astype(np.float32))
    return compile_network(backbone)
