"""The path from an image file or array to `Detections`."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.boxes import Detections
from kerasrdd.boxes.anchors import Anchors
from kerasrdd.data.images import as_rgb, pad_image, read_image, scale_image
from kerasrdd.errors import InputError
from kerasrdd.inference.decoding import Candidates, decode, suppress
from kerasrdd.inference.windows import windows
from kerasrdd.record import Record

# From (1, H, W, 3) 8-bit RGB to logits (1, N, classes) and offsets (1, N, 5).
Network = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass
class Predictor:
    """Runs a network on images as its record says.

    `network` is asked for once a call, while the first image is being read.
    """

    network: Callable[[], Network]
    record: Record
    anchors: Anchors

    def stream(
        self,
        sources: Iterable[Any],
        threshold: float | None = None,
        scale: float | None = None,
        on_unreadable: Callable[[Exception], None] | None = None,
    ) -> Iterator[Detections]:
        """Yields the detections of each path or RGB array, reading one image ahead.

        An image that can't be read raises, or is skipped after a call to `on_unreadable`.
        """
        record = replace(
            self.record,
            threshold=self.record.threshold if threshold is None else threshold,
            scale=self.record.scale if scale is None else scale,
        )
        with ThreadPoolExecutor(1) as reader:
            loads = (reader.submit(_load, source, record.scale) for source in sources)
            following = next(loads, None)
            network = self.network()
            while following is not None:
                current, following = following, next(loads, None)
                try:
                    scaled, path, image = current.result()
                except (InputError, OSError) as error:
                    if on_unreadable is None:
                        raise
                    on_unreadable(error)
                    continue
                found = self._detect(network, scaled, record)
                found.boxes[:, :4] /= record.scale
                found.path, found.image = path, image
                yield found

    def _detect(self, network: Network, image: np.ndarray, record: Record) -> Detections:
        multiple, parts = self.anchors.size_multiple, []
        for rows, cols in windows(image.shape[0], image.shape[1], record.tile_size, multiple):
            window = np.ascontiguousarray(pad_image(image[rows.pixels, cols.pixels], multiple))
            logits, offsets = network(window[None])
            part = decode(logits[0], offsets[0], self.anchors, window.shape, record.threshold)
            part.boxes[:, :2] += (cols.pixels.start, rows.pixels.start)
            owned = cols.owns(part.boxes[:, 0]) & rows.owns(part.boxes[:, 1])
            parts.append([field[owned] for field in part])
        return suppress(Candidates(*map(np.concatenate, zip(*parts, strict=True))), record)


def _load(source: Any, scale: float) -> tuple[np.ndarray, Path | None, Any]:
    """Returns the scaled image, its file, and what to draw on: files are read again for that."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return scale_image(read_image(path), scale), path, partial(read_image, path.absolute())
    image = as_rgb(np.asarray(source))
    return scale_image(image, scale), None, image
