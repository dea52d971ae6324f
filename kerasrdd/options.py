"""What one search asks for, beyond what its model's record says."""

from dataclasses import dataclass, replace

import numpy as np

from kerasrdd.record import Bands, Record, Scale


@dataclass(frozen=True)
class SearchOptions:
    """`Detector.detect` describes each."""

    threshold: float | None = None
    scale: Scale = None
    bands: Bands = None
    flips: bool = False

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


DEFAULT_OPTIONS = SearchOptions()
