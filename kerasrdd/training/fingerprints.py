"""Tells one set of labelled images from another, wherever its folder has moved."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xxhash

from kerasrdd.data import Dataset, Sample
from kerasrdd.training.splits import Splits

CHUNK_BYTES, MOST_CHUNKS = 2**16, 256  # a larger file is sampled at even intervals


def fingerprints(splits: Splits) -> dict[str, str]:
    """Returns `data`, of the images' names and classes, and `contents`, of pixels and boxes."""
    parts = [part for part in (splits.train, splits.val) if part is not None]
    names = [sorted(_names(part)) for part in parts]
    contents = [sorted(map(_contents, part)) for part in parts]
    return {"data": _digest(names), "contents": _digest(contents)}


def _digest(rows: object) -> str:
    return hashlib.sha256(repr(rows).encode()).hexdigest()[:16]


def _names(dataset: Dataset) -> Iterator[tuple[str, list[str]]]:
    for sample in dataset:
        yield sample.name, sorted(dataset.classes[label] for label in sample.labels)


def _contents(sample: Sample) -> str:
    digest = xxhash.xxh3_64(sample.name.encode())
    # Rounded, since another machine may project a map's labels a hair differently.
    digest.update(np.rint(10 * sample.corners).astype(np.int64).tobytes())
    digest.update(sample.labels.astype(np.int64).tobytes() + sample.difficult.tobytes())
    source = sample.source()
    for chunk in _chunks(source) if isinstance(source, Path) else [source.tobytes()]:
        digest.update(chunk)
    return digest.hexdigest()


def _chunks(path: Path) -> Iterator[bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        for start in range(0, size, max(CHUNK_BYTES, size // MOST_CHUNKS)):
            file.seek(start)
            yield file.read(CHUNK_BYTES)
