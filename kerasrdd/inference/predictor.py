"""The path from image files or arrays to `Detections`."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.boxes import Detections
from kerasrdd.boxes.anchors import Anchors
from kerasrdd.data.opening import open_scene
from kerasrdd.data.preview import attach_source
from kerasrdd.data.scene import Scene
from kerasrdd.errors import InputError
from kerasrdd.inference.decoding import suppress
from kerasrdd.inference.search import Network, Search, View, plan
from kerasrdd.record import Bands, Record, Scale

UNREADABLE = (InputError, OSError)


class Step(NamedTuple):
    scene: Scene
    view: View
    last: bool  # of its scene


@dataclass
class Predictor:
    """Runs a network on images as its record says.

    `network` is asked for once a call, while the first image is being read. `most_candidates`
    limits the boxes of an image that enter NMS to the best so many.
    """

    network: Callable[[], Network]
    record: Record
    anchors: Anchors
    most_candidates: int | None = None

    def stream(
        self,
        sources: Iterable[Any],
        threshold: float | None = None,
        scale: Scale = None,
        bands: Bands = None,
        flips: bool = False,
        on_unreadable: Callable[[Exception], None] | None = None,
    ) -> Iterator[Detections]:
        """Yields the detections of each path or RGB array, reading one window ahead.

        An image that can't be read raises, or is skipped after a call to `on_unreadable`.
        """
        record = self.record if threshold is None else replace(self.record, threshold=threshold)
        record = record if bands is None else replace(record, bands=np.ravel(bands).tolist())
        scaled = [record.at_scale(s) for s in np.ravel(() if scale is None else scale).tolist()]
        steps, search = self._steps(sources, scaled or [record]), None
        with ThreadPoolExecutor(1) as reader:
            following: Future[Step | Exception | None] = reader.submit(next, steps, None)
            network = self.network()
            while (step := following.result()) is not None:
                following = reader.submit(next, steps, None)
                if isinstance(step, Step):
                    search = search or Search(step.scene, network, record, self.anchors, flips)
                    search.add(step.view)
                    if step.last:
                        found = suppress(search.finish().best(self.most_candidates), record)
                        yield attach_source(found, step.scene)
                        search = None
                elif on_unreadable is None:
                    raise step
                else:
                    on_unreadable(step)
                    search = None

    def _steps(self, sources: Iterable[Any], records: list[Record]) -> Iterator[Step | Exception]:
        for source in sources:
            try:
                scene = open_scene(source, records[0].bands, records[0].stretch).load()
                scales = [scene.scale_for(r) / 2**k for r in records for k in range(r.halvings + 1)]
                todo = [(w, s) for s in scales for w in plan(scene, s, records[0], self.anchors)]
                for number, (window, scale) in enumerate(todo, start=1):
                    view = View(window, scale, scene.read(window, scale))
                    yield Step(scene, view, number == len(todo))
            except UNREADABLE as error:
                yield error
