"""What a model keeps so that it can run in 8 bits: the values that its convolutions take in."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xxhash

from kerasrdd.errors import InputError

DIGITS = 4  # significant ones; a step of the 8 bits is far coarser


class Levels(NamedTuple):
    """The lowest, highest and mean value of each channel of a convolution's input."""

    lowest: np.ndarray
    highest: np.ndarray
    mean: np.ndarray


@dataclass(frozen=True, eq=False)
class Calibration:
    """It holds for one set of weights.

    Attributes:
        weights: Their `digest_of`.
        levels: By each convolution's key.
    """

    weights: str
    levels: dict[str, Levels]

    def to_json(self) -> str:
        levels = {key: [_rounded(row) for row in rows] for key, rows in self.levels.items()}
        return json.dumps({"weights": self.weights, "levels": levels}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Calibration:
        saved = json.loads(text)
        tables = {key: np.array(rows, float) for key, rows in saved["levels"].items()}
        if not all(table.ndim == 2 and np.isfinite(table).all() for table in tables.values()):
            raise InputError("its calibration is damaged")
        return cls(saved["weights"], {key: Levels(*table) for key, table in tables.items()})


def digest_of(weights: Iterable[np.ndarray]) -> str:
    """Returns a hash that is the same on any machine and back end."""
    digest = xxhash.xxh3_128()
    for weight in weights:
        digest.update(np.asarray(weight, "<f4").tobytes())
    return digest.hexdigest()


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.{DIGITS}g}") for value in values]
