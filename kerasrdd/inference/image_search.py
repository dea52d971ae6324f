"""Takes one opened image to its final boxes: its scales, their searches, and their merging."""

import math
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.scored import concatenate
from kerasrdd.detections import Detections
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.squared import squared
from kerasrdd.imagery.video import Frame
from kerasrdd.inference.area import read_area
from kerasrdd.inference.clip import Clip
from kerasrdd.inference.decoding import lowest_logit, suppress
from kerasrdd.inference.looking import Looker
from kerasrdd.inference.merging import LEAST_VOTE, merge_scales
from kerasrdd.inference.networks import Demand, Network
from kerasrdd.inference.region import Region, RegionSearcher
from kerasrdd.inference.scales import certain_scales, find_scales, halved
from kerasrdd.inference.search import Look, SceneSearch
from kerasrdd.options import SearchOptions
from kerasrdd.record import Record

LARGE_PIXELS = 2**25  # a larger image is searched alone, with its windows shared out


class OpenedImage(NamedTuple):
    """An image whose pixels have not been read yet."""

    source: Any
    scene: Scene
    region: Region | None = None
    is_outside: bool = False  # of the area, and so not searched
    clip: Clip | None = None

    @property
    def is_large(self) -> bool:
        return math.prod(self.scene.shape) > LARGE_PIXELS


class ImageSearch:
    """One call's settings, checked once. It holds no network, and can be pickled."""

    def __init__(
        self, record: Record, anchors: Anchors, options: SearchOptions, most_candidates: int | None
    ) -> None:
        self.record = options.applied_to(record)
        self.anchors = anchors
        self.flips = options.flips
        self.most_candidates = most_candidates
        self.given_scales = options.given_scales(self.record)
        self.wanted_labels = options.wanted_labels(self.record)
        self.area = None if options.area is None else read_area(options.area)
        # Scales are chosen, and vote, on the same evidence whatever threshold is asked for.
        votes = not self.given_scales and (record.finds_scale or record.halvings)
        threshold = self.record.threshold
        self.least_score = min(threshold, LEAST_VOTE) if votes else threshold
        self.demand = Demand(options.full_precision, lowest_logit(anchors, self.least_score))

    def open(self, source: Any, clip: Clip | None = None) -> OpenedImage:
        stored = source.pixels if isinstance(source, Frame) else source
        scene = squared(open_scene(stored, self.record.bands, self.record.stretch))
        if self.area is None:
            return OpenedImage(source, scene, clip=clip)
        covered = self.area.within(scene)
        if covered.is_empty:
            return OpenedImage(source, scene, is_outside=True, clip=clip)
        return OpenedImage(source, scene, Region(covered), clip=clip)

    def looker(self, scene: Scene, network: Network, width: int) -> Looker:
        return Looker(scene.load(), network, self.anchors, self.least_score, self.flips, width)

    def needs_earlier_frames(self, image: OpenedImage) -> bool:
        """Whether its scales follow from those of the frames before it."""
        return image.clip is not None and not self._known_scales(image.scene)

    def nothing(self) -> Detections:
        return suppress(concatenate([]), self.record)

    def boxes_in(self, image: OpenedImage, look: Look) -> Detections:
        """Returns them in the pixels of the image's `scene`, and not yet tied to its source."""
        record, region = self.record, image.region
        search = SceneSearch(
            image.scene.shape, look, record, self.anchors, region, self.most_candidates
        )
        scales = self._known_scales(image.scene)
        if not scales and image.clip is None and region is None:
            search.prepare(certain_scales(search.shape, record))
        if not scales:
            searcher = search if region is None else RegionSearcher(search, region)
            find = image.clip.scales_for if image.clip else find_scales
            scales = list(find(searcher, record))
        by_scale = {scale: search.whole(scale) for scale in scales}
        if self.given_scales:
            candidates = concatenate(list(by_scale.values()))
        else:
            candidates = merge_scales(by_scale, record, search.shape)
        candidates = candidates[candidates.scores > record.threshold]
        found = suppress(candidates, record, thinned=len(by_scale) == 1)
        found.scales = tuple(sorted(by_scale))
        if region is not None:
            found = found[region.holds(found)]
        return found[np.isin(found.labels, self.wanted_labels)]

    def _known_scales(self, scene: Scene) -> list[float]:
        """Returns none if they have to be found from the pixels."""
        record = self.record
        if self.given_scales:
            return self.given_scales
        if record.finds_scale and not (record.metres_per_pixel and scene.metres_per_pixel):
            return []
        return halved(scene.scale_for(record), record.halvings)
