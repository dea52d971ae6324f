"""A detector's ways to search images, which all lead to its `Predictor`."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from kerasrdd.detections import Detections
from kerasrdd.inference.predictor import Predictor
from kerasrdd.options import SearchOptions
from kerasrdd.record import Bands, Scale


class Detecting:
    """The part of `Detector` that users call to find objects."""

    def predictor(self) -> Predictor:
        raise NotImplementedError

    def detect(
        self,
        source: Any,
        threshold: float | None = None,
        scale: Scale = None,
        bands: Bands = None,
        flips: bool = False,
    ) -> Detections | list[Detections]:
        """Finds objects in a file or an RGB array of any size. A list gives a list.

        Args:
            threshold: The lowest score to report, in place of the record's.
            scale: The factor to resize by, in place of the record's; 1.0 is full resolution.
                With several, the image is searched at each and the results are merged.
            bands: The three bands to take as red, green and blue, or one as grey, from 1 up.
            flips: Whether to search mirrored copies too.
        """
        one = isinstance(source, str | os.PathLike) or not isinstance(source, Iterable)
        one = one or (hasattr(source, "shape") and len(source.shape) < 4)
        results = list(self.stream([source] if one else source, threshold, scale, bands, flips))
        return results[0] if one else results

    def stream(
        self,
        sources: Iterable[Any],
        threshold: float | None = None,
        scale: Scale = None,
        bands: Bands = None,
        flips: bool = False,
    ) -> Iterator[Detections]:
        """Like `detect` on a list, but yields each result as it is ready."""
        return self.search(sources, SearchOptions(threshold, scale, bands, flips))

    def search(self, sources: Iterable[Any], options: SearchOptions) -> Iterator[Detections]:
        """`stream`, with its options as one object."""
        return self.predictor().search(sources, options)
