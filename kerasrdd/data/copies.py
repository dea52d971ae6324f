"""Finds images that have the same pixels, whatever their names and kinds of file."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
import xxhash

from kerasrdd.data.dataset import Dataset
from kerasrdd.data.sample import Sample
from kerasrdd.errors import InputError
from kerasrdd.imagery.windows import window_around

JPEG_SUFFIXES = (".jpg", ".jpeg")
TAIL_BYTES = 256  # of a JPEG's coded pixels; its metadata comes first
GLIMPSE, WINDOW = 128, 4096  # sides of the parts of a raster that are read
THREADS = 4

Group = tuple[list[Sample], list[Sample]]  # samples, and the others that they may be copies of


def without_copies(val: Dataset, train: Dataset) -> Dataset:
    """Returns the validation images whose pixels are not among the training images."""
    copies = find_copies(val.samples, train.samples)
    return replace(val, samples=[sample for sample in val if sample not in copies])


def find_copies(samples: Sequence[Sample], others: Sequence[Sample]) -> dict[Sample, Sample]:
    """Returns, for each of `samples` that has one, an image of `others` with the same pixels.

    Cheap tests come first, so that few JPEG files and large rasters are read whole.
    """
    copies: dict[Sample, Sample] = {}
    for alike in _regrouped((list(samples), list(others)), _shape) if samples and others else ():
        all_jpeg = all(_is_jpeg(sample) for side in alike for sample in side)
        for likely in (
            _regrouped(alike, _tail) if all_jpeg else _regrouped(alike, _glimpse, THREADS)
        ):
            for same, originals in _regrouped(likely, _all_pixels, THREADS):
                copies |= dict.fromkeys(same, originals[0])
    return {sample: copies[sample] for sample in samples if sample in copies}


def _regrouped(group: Group, key: Callable[[Sample], Hashable], threads: int = 1) -> list[Group]:
    """Splits a group by a key, and keeps the parts that still have both sides."""

    def key_if_readable(sample: Sample) -> Hashable:
        try:
            return key(sample)
        except InputError, OSError:
            return sample  # like no other; whoever needs its pixels reports it

    groups: dict[Hashable, Group] = defaultdict(lambda: ([], []))
    with ThreadPoolExecutor(threads) as pool:
        for side, samples in enumerate(group):
            keys = (pool.map if threads > 1 else map)(key_if_readable, samples)
            for sample, found in zip(samples, keys, strict=True):
                groups[found][side].append(sample)
    return [found for found in groups.values() if all(found)]


def _is_jpeg(sample: Sample) -> bool:
    return sample.path is not None and sample.path.suffix.lower() in JPEG_SUFFIXES


def _shape(sample: Sample) -> Hashable:
    return sample.scene().shape


def _tail(sample: Sample) -> Hashable:
    assert sample.path is not None
    with sample.path.open("rb") as file:
        size = file.seek(0, 2)
        file.seek(size - min(TAIL_BYTES, size // 8))
        return file.read()


def _glimpse(sample: Sample) -> Hashable:
    scene = sample.scene().load()
    centre = np.array(scene.shape[::-1]) / 2
    return _digest(scene.read(window_around(centre, GLIMPSE, scene.shape)))


def _all_pixels(sample: Sample) -> Hashable:
    scene = sample.scene().load()
    centres = (range(WINDOW // 2, side + WINDOW // 2, WINDOW) for side in scene.shape[::-1])
    windows = (window_around(np.array(centre), WINDOW, scene.shape) for centre in product(*centres))
    return tuple(_digest(scene.read(window)) for window in windows)


def _digest(pixels: np.ndarray) -> bytes:
    return xxhash.xxh3_128_digest(np.ascontiguousarray(pixels).data)
