"""Turns a network's raw outputs into final boxes, in full precision."""

from collections.abc import Sequence

import numpy as np

from kerasrdd.boxes import nms
from kerasrdd.boxes.anchors import Anchors
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.detections import Detections
from kerasrdd.errors import SearchError
from kerasrdd.record import Record

# Below this score an anchor offers its best class alone. The others would share its box, and fall
# to it as twins, but only after NMS had spent most of a search on them.
FAINT = 0.05


def lowest_logit(anchors: Anchors, threshold: float) -> float:
    """Returns the logit at or below which a box can't score above `threshold`."""
    least = anchors.least_probability(threshold)
    with np.errstate(divide="ignore"):
        return float(np.log(least) - np.log1p(-least))


def decode(
    logits: np.ndarray,
    offsets: np.ndarray,
    anchors: Anchors,
    size: Sequence[int],
    threshold: float,
    numbers: np.ndarray | None = None,
) -> ScoredBoxes:
    """Returns every box that scores above `threshold` in one padded image of `size` (H, W).

    The rows of `logits` and `offsets` are those of all the anchors, or of these `numbers`.
    """
    if np.isnan(logits.max(initial=0)):
        raise SearchError("the model's outputs are not numbers: its training has diverged")
    passing = np.flatnonzero(logits > lowest_logit(anchors, threshold))
    rows, labels = np.divmod(passing, logits.shape[1])
    chosen = offsets[rows].astype(float)
    scores = anchors.score(logits[rows, labels].astype(float), chosen)
    kept = scores > threshold
    if threshold < FAINT:
        kept &= (scores > FAINT) | (labels == logits[rows].argmax(axis=1))
    kept_numbers = rows[kept] if numbers is None else numbers[rows[kept]]
    boxes = anchors.decode(chosen[kept], anchors.locate(kept_numbers, size[0], size[1]))
    return ScoredBoxes(boxes, scores[kept], labels[kept])


def thin(candidates: ScoredBoxes, record: Record) -> ScoredBoxes:
    """Returns the best box of each cluster of one class, best first."""
    kept = nms(candidates.boxes, candidates.scores, record.nms_threshold, candidates.labels)
    return candidates[kept]


def suppress(candidates: ScoredBoxes, record: Record, thinned: bool = False) -> Detections:
    """Returns each object once, under its best class. `thinned` says that `thin` has run."""
    found = candidates if thinned else thin(candidates, record)
    if len(found) and np.ptp(found.labels):
        found = found[nms(found.boxes, found.scores, record.twin_threshold)]
    return Detections(found.boxes, found.scores, found.labels, record.classes)


def padded_results(results: list[Detections]) -> dict[str, np.ndarray]:
    """Returns a batch's detections as arrays, padded with -1."""
    counts = np.array([len(found) for found in results], "int32")
    shape = (len(results), counts.max(initial=0))
    boxes = np.full((*shape, 5), -1, "float32")
    confidence, labels = np.full(shape, -1, "float32"), np.full(shape, -1, "int32")
    for row, found in enumerate(results):
        filled = row, slice(len(found))
        boxes[filled], confidence[filled], labels[filled] = found.boxes, found.scores, found.labels
    return {"boxes": boxes, "confidence": confidence, "labels": labels, "num_detections": counts}
