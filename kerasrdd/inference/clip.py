"""What carries over from one frame of a video to the next: its scales, and its objects' ids."""

import numpy as np

from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.imagery.scene import Scene
from kerasrdd.inference.scales import SURE, Searcher, find_scales
from kerasrdd.inference.tracking import Camera, Tracker
from kerasrdd.record import Record

REVIEW_EVERY = 30  # frames
LARGEST_FRAME = 8192  # pixels; a larger scene is not read whole to follow the camera


class Clip:
    """Scales are found on the first frame, and reviewed now and then, since a drone may climb.

    They change only when two reviews in a row ask for the same others, or while nothing is seen.
    """

    def __init__(self) -> None:
        self.tracker, self.camera = Tracker(), Camera()
        self.frames = 0
        self.scales: list[float] = []
        self.proposed: list[float] = []
        self.has_evidence = False

    def scales_for(self, searcher: Searcher, record: Record) -> list[float]:
        """Returns the scales to search the next frame at."""
        is_due = self.frames % REVIEW_EVERY == 0
        self.frames += 1
        if not (is_due or self.has_evidence):  # then it is due when the first objects come
            is_due = bool(_telling_scales({scale: searcher.whole(scale) for scale in self.scales}))
        if is_due:
            self._review(find_scales(searcher, record), record)
        return self.scales

    def _review(self, by_scale: dict[float, ScoredBoxes], record: Record) -> None:
        telling = _telling_scales(by_scale)
        if self.scales and not telling:
            return
        # Scales coarser than the model's own halvings were probes, unless they showed something.
        coarsest = min([*telling, max(by_scale) / 2**record.halvings])
        proposed = sorted(scale for scale in by_scale if scale >= coarsest)
        if not self.has_evidence or proposed == self.proposed:
            self.scales = proposed
        self.proposed, self.has_evidence = proposed, bool(telling)

    def ids_of(self, found: ScoredBoxes, scene: Scene) -> np.ndarray:
        is_frame = max(scene.shape) <= LARGEST_FRAME
        return self.tracker.update(found, self.camera.shift(scene.read()) if is_frame else None)


def _telling_scales(by_scale: dict[float, ScoredBoxes]) -> list[float]:
    return [scale for scale, found in by_scale.items() if (found.scores > SURE).any()]
