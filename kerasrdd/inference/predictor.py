"""The path from image files or arrays to `Detections`."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.scored import concatenate
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.squared import squared
from kerasrdd.inference.attaching import attach_source
from kerasrdd.inference.decoding import DivergedError, suppress
from kerasrdd.inference.merging import merge_scales
from kerasrdd.inference.reading import SceneReader, one_ahead
from kerasrdd.inference.scales import SURE, find_scales, halved
from kerasrdd.inference.search import Network, SceneSearch
from kerasrdd.options import DEFAULT_OPTIONS, SearchOptions
from kerasrdd.record import Record

UNREADABLE = (InputError, OSError)


@dataclass
class Predictor:
    """Runs a network on images as its record says.

    `network` is asked for once a call, while the first image is being read. `most_candidates`
    limits the boxes of an image that enter NMS to the best so many at each scale.
    """

    network: Callable[[], Network]
    record: Record
    anchors: Anchors
    most_candidates: int | None = None

    def search(
        self,
        sources: Iterable[Any],
        options: SearchOptions = DEFAULT_OPTIONS,
        on_unreadable: Callable[[Exception], None] | None = None,
    ) -> Iterator[Detections]:
        """Yields the detections of each path or RGB array, reading ahead as it searches.

        An image that can't be read raises, or is skipped after a call to `on_unreadable`.
        """
        record = options.applied_to(self.record)
        given_scales = options.given_scales(record)
        with ThreadPoolExecutor(2) as pool:
            opened = (self._open(source, record, given_scales, pool) for source in sources)
            readers = one_ahead(opened, pool)
            network = self.network()
            for reader in readers:
                try:
                    if isinstance(reader, Exception):
                        raise reader
                    found = self._search_scene(reader, network, record, options)
                except UNREADABLE as error:
                    if on_unreadable is None or isinstance(error, DivergedError):
                        raise
                    on_unreadable(error)
                else:
                    yield found

    def _open(
        self, source: Any, record: Record, given_scales: list[float], pool: Executor
    ) -> SceneReader | Exception:
        try:
            scene = squared(open_scene(source, record.bands, record.stretch)).load()
            reader = SceneReader(scene, record, self.anchors, pool)
            if scales := given_scales or _known_scales(scene, record):
                reader.prepare(scales[0])
        except UNREADABLE as error:
            return error
        return reader

    def _search_scene(
        self, reader: SceneReader, network: Network, record: Record, options: SearchOptions
    ) -> Detections:
        given_scales = options.given_scales(record)
        scales = given_scales or _known_scales(reader.scene, record)
        # Scales are chosen on the same evidence, whatever threshold is asked for.
        searched = record if scales else replace(record, threshold=min(record.threshold, SURE))
        search = SceneSearch(
            reader, network, searched, self.anchors, options.flips, self.most_candidates
        )
        if scales:
            by_scale = {scale: search.whole(scale) for scale in scales}
        else:
            by_scale = find_scales(search, record)
        if given_scales:
            candidates = concatenate(list(by_scale.values()))
        else:
            candidates = merge_scales(by_scale, record)
        candidates = candidates[candidates.scores > record.threshold]
        found = suppress(candidates, record, thinned=len(by_scale) == 1)
        found.scales = tuple(sorted(by_scale))
        return attach_source(found, reader.scene)


def _known_scales(scene: Scene, record: Record) -> list[float]:
    """Returns none if they have to be found from the pixels."""
    if record.finds_scale and not (record.metres_per_pixel and scene.metres_per_pixel):
        return []
    return halved(scene.scale_for(record), record.halvings)
