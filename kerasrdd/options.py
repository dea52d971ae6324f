"""What one search asks for, beyond what its model's record says."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.names import spellings
from kerasrdd.record import Bands, Record, Scale

Classes = str | Sequence[str] | None


# To a type checker these are one image, though a folder's, a pattern's or a video's name is not.
OneImage = str | os.PathLike[str] | bytes | np.ndarray


class NamedOnly(TypedDict, total=False):
    """The options that `Detector.detect` takes only by name."""

    classes: Classes
    area: Any
    track: bool
    full_precision: bool
    scheduler: Any


class SearchKeywords(NamedOnly, total=False):
    """`SearchOptions` as keywords."""

    threshold: float | None
    scale: Scale
    bands: Bands
    flips: bool


@dataclass(frozen=True)
class SearchOptions:
    """`Detector.detect` describes each."""

    threshold: float | None = None
    scale: Scale = None
    bands: Bands = None
    flips: bool = False
    classes: Classes = None
    area: Any = None
    track: bool = False
    full_precision: bool = False
    scheduler: Any = None

    def applied_to(self, record: Record) -> Record:
        if self.threshold is not None:
            record = replace(record, threshold=self.threshold)
        if self.bands is not None:
            record = replace(record, bands=np.ravel(self.bands).tolist())
        return record

    def given_scales(self, record: Record) -> list[float]:
        """Returns none if the model is to choose."""
        factors = np.ravel(() if self.scale is None else self.scale).tolist()
        return [record.at_scale(factor).scale for factor in factors]

    def wanted_labels(self, record: Record) -> list[int]:
        if self.classes is None:
            return list(range(len(record.classes)))
        names = [self.classes] if isinstance(self.classes, str) else list(self.classes)
        if not names:
            raise InputError("classes must name at least one class")
        return [record.classes.index(name) for name in known_classes(names, record.classes)]


def known_classes(names: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Returns `names` as a model's `classes` spell them, or raises if it lacks one."""
    spelt = spellings([name for name in names if isinstance(name, str)], classes)
    if lacking := [repr(name) for name in names if name not in spelt]:
        raise InputError(
            f"the model has no class {' or '.join(lacking)}; it knows {', '.join(classes)}"
        )
    return [spelt[name] for name in names]


DEFAULT_OPTIONS = SearchOptions()
