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
from kerasrdd.record import Record, Scale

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
        scale: Scale = None,
        on_unreadable: Callable[[Exception], None] | None = None,
    ) -> Iterator[Detections]:
        """Yields the detections of each path or RGB array, reading one image ahead.

        An image that can't be read raises, or is skipped after a call to `on_unreadable`.
        """
        record = self.record if threshold is None else replace(self.record, threshold=threshold)
        views = [
            replace(record, scale=s, long_side=None)
            for s in np.ravel(() if scale is None else scale).tolist()
        ]
        with ThreadPoolExecutor(1) as reader:
            loads = (reader.submit(_load, source, views or [record]) for source in sources)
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
                parts = [
                    part
                    for pixels, factor in scaled
                    for part in self._search(network, pixels, factor, record)
                ]
                found = suppress(Candidates(*map(np.concatenate, zip(*parts, strict=True))), record)
                found.path, found.image = path, image
                yield found

    def _search(
        self, network: Network, image: np.ndarray, scale: float, record: Record
    ) -> Iterator[Candidates]:
        """Yields each window's candidates, in the pixels of the image before it was scaled."""
        multiple = self.anchors.size_multiple
        for rows, cols in windows(image.shape[0], image.shape[1], record.tile_size, multiple):
            window = np.ascontiguousarray(pad_image(image[rows.pixels, cols.pixels], multiple))
            logits, offsets = network(window[None])
            part = decode(logits[0], offsets[0], self.anchors, window.shape, record.threshold)
            part.boxes[:, :2] += (cols.pixels.start, rows.pixels.start)
            owned = cols.owns(part.boxes[:, 0]) & rows.owns(part.boxes[:, 1])
            part.boxes[:, :4] /= scale
            yield Candidates(*(field[owned] for field in part))


def _load(source: Any, views: list[Record]) -> tuple[list[Any], Path | None, Any]:
    """Returns the image and its scale for each view, its file, and what to draw on."""
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    image = read_image(path) if path else as_rgb(np.asarray(source))
    scales = [view.scale_for(image.shape) for view in views]
    # A file is read again for drawing, so that a long list of results holds no pixels.
    canvas = partial(read_image, path.absolute()) if path else image
    return [(scale_image(image, scale), scale) for scale in scales], path, canvas
