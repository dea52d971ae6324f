"""The path from image files, arrays and videos to `Detections`."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.scored import concatenate
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.image_boxes import TRACK
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.spooling import SpooledImage
from kerasrdd.imagery.squared import squared
from kerasrdd.imagery.video import Frame, is_video, read_frames
from kerasrdd.inference.area import read_area
from kerasrdd.inference.attaching import attach_source
from kerasrdd.inference.clip import Clip
from kerasrdd.inference.decoding import DivergedError, suppress
from kerasrdd.inference.merging import LEAST_VOTE, merge_scales
from kerasrdd.inference.reading import SceneReader, one_ahead
from kerasrdd.inference.region import Region, RegionSearcher
from kerasrdd.inference.scales import find_scales, halved
from kerasrdd.inference.search import Network, SceneSearch
from kerasrdd.options import DEFAULT_OPTIONS, SearchOptions
from kerasrdd.record import Record

UNREADABLE = (InputError, OSError)


class OpenedImage(NamedTuple):
    """An image that is ready to search. Outside the area, it has no `reader`."""

    source: Any
    scene: Scene
    reader: SceneReader | None
    clip: Clip | None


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
        """Yields the detections of each path, array or video's frame, reading ahead.

        An image that can't be read raises, or is skipped after a call to `on_unreadable`. One
        that lies outside the area has no boxes, and no scales.
        """
        options.check(self.record)
        record = options.applied_to(self.record)
        wanted = options.wanted_labels(record)
        if options.area is not None:
            options = replace(options, area=read_area(options.area))
        with ThreadPoolExecutor(2) as pool:
            images = one_ahead(self._open_each(sources, record, options, pool), pool)
            network = self.network()
            for image in images:
                try:
                    if isinstance(image, Exception):
                        raise image
                    found = self._search_image(image, network, record, options, wanted)
                except UNREADABLE as error:
                    if on_unreadable is None or isinstance(error, DivergedError):
                        raise
                    on_unreadable(error)
                else:
                    yield found

    def _open_each(
        self, sources: Iterable[Any], record: Record, options: SearchOptions, pool: Executor
    ) -> Iterator[OpenedImage | Exception]:
        stills = Clip() if options.track else None  # tracked images are one video's frames
        for source in sources:
            try:
                parts, clip = (
                    (read_frames(source), Clip()) if is_video(source) else ([source], stills)
                )
                for part in parts:
                    yield self._open(part, clip, record, options, pool)
            except UNREADABLE as error:
                yield source.retitled(error) if isinstance(source, SpooledImage) else error

    def _open(
        self, source: Any, clip: Clip | None, record: Record, options: SearchOptions, pool: Executor
    ) -> OpenedImage:
        stored = source.pixels if isinstance(source, Frame) else source
        scene, region = squared(open_scene(stored, record.bands, record.stretch)), None
        if options.area is not None:
            covered = options.area.within(scene)
            if covered.is_empty:
                return OpenedImage(source, scene, None, clip)
            region = Region(covered)
        reader = SceneReader(scene.load(), record, self.anchors, pool, region)
        if scales := options.given_scales(record) or _known_scales(scene, record):
            reader.prepare(scales[0])
        return OpenedImage(source, scene, reader, clip)

    def _search_image(
        self,
        image: OpenedImage,
        network: Network,
        record: Record,
        options: SearchOptions,
        wanted: list[int],
    ) -> Detections:
        if image.reader is None:
            found = suppress(concatenate([]), record)
        else:
            found = self._search_scene(image.reader, image.clip, network, record, options)
            found = found[np.isin(found.labels, wanted)]
        if options.track and image.clip is not None:
            found.extra[TRACK] = image.clip.ids_of(found, image.scene)
        return attach_source(found, image.scene, image.source)

    def _search_scene(
        self,
        reader: SceneReader,
        clip: Clip | None,
        network: Network,
        record: Record,
        options: SearchOptions,
    ) -> Detections:
        given_scales, region = options.given_scales(record), reader.region
        scales = given_scales or _known_scales(reader.scene, record)
        searched = record
        if not given_scales and len(scales) != 1:
            # Scales are chosen, and vote, on the same evidence whatever threshold is asked for.
            searched = replace(record, threshold=min(record.threshold, LEAST_VOTE))
        search = SceneSearch(
            reader, network, searched, self.anchors, options.flips, self.most_candidates
        )
        if scales:
            by_scale = {scale: search.whole(scale) for scale in scales}
        elif clip is None and region is None:
            by_scale = find_scales(search, record)
        else:
            searcher = search if region is None else RegionSearcher(search, region)
            chosen = clip.scales_for(searcher, record) if clip else find_scales(searcher, record)
            by_scale = {scale: search.whole(scale) for scale in chosen}
        if given_scales:
            candidates = concatenate(list(by_scale.values()))
        else:
            candidates = merge_scales(by_scale, record, search.shape)
        candidates = candidates[candidates.scores > record.threshold]
        found = suppress(candidates, record, thinned=len(by_scale) == 1)
        found.scales = tuple(sorted(by_scale))
        return found if region is None else found[region.holds(found)]


def _known_scales(scene: Scene, record: Record) -> list[float]:
    """Returns none if they have to be found from the pixels."""
    if record.finds_scale and not (record.metres_per_pixel and scene.metres_per_pixel):
        return []
    return halved(scene.scale_for(record), record.halvings)
