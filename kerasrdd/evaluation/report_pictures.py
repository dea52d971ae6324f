"""The report's pictures: a part of an image, under its hits, misses and false boxes."""

from collections.abc import Iterator, Sequence
from itertools import islice
from xml.etree.ElementTree import Element

import numpy as np

from kerasrdd.boxes import to_corners
from kerasrdd.boxes.convert import bounds
from kerasrdd.data import Sample
from kerasrdd.drawing.markup import picture_address, points, tag
from kerasrdd.evaluation.mistakes import Review
from kerasrdd.imagery.windows import Window, window_around
from kerasrdd.record import Record

OVERVIEW_SIDE, CLOSE_UP_SIDE = 640, 224  # pixels
SMALLEST_SHOWN = 12  # pixels; where mistakes would be drawn smaller, a part of the image is shown
LARGEST_PART = 8192  # pixels that are read along a side
CONTEXT, LEAST_CONTEXT = 3, 96  # a close-up spans so many of its box's lengths, and pixels
MOST_OVERVIEW_BOXES, MOST_CLOSE_UP_BOXES = 1000, 60
MOST_TRIED_CENTRES = 200
KINDS = {"hit": "Hit", "miss": "Missed object", "false": "False box", "difficult": "Difficult"}
STYLE = """
.picture { display: block; width: 100%; aspect-ratio: 1; background: #22262b; }
.picture polygon { fill: transparent; stroke-width: 1.5; vector-effect: non-scaling-stroke; }
.picture polygon:hover, .picture .chosen { stroke-width: 3.5; }
.hit { stroke: #2ee6a8; }
.miss { stroke: #ffd60a; stroke-dasharray: 5 2; }
.false { stroke: #ff3d8b; }
.difficult { stroke: #c4c9d0; stroke-dasharray: 1 3; }
.legend { position: sticky; top: 0; padding: .5em 1em; background: #22262b; color: white; }
.legend label { margin-right: 1.5em; white-space: nowrap; }
.legend svg { width: 26px; height: 10px; margin: 0 .4em; stroke-width: 3; }
""" + "".join(f"body:has(#{kind}:not(:checked)) polygon.{kind} {{display:none}}" for kind in KINDS)


def legend() -> Element:
    """Names the kinds of box. Each has a switch that hides it."""
    entries = (
        tag(
            "label",
            tag("input", type="checkbox", id=kind, checked=""),
            tag("svg", tag("line", x2=26, y1=5, y2=5, class_=kind)),
            name,
        )
        for kind, name in KINDS.items()
    )
    return tag("div", *entries, class_="legend")


class Pictures:
    """Draws one image. Where a dataset has labels alone, the boxes stand on a plain ground."""

    def __init__(
        self, sample: Sample, review: Review, classes: Sequence[str], record: Record | None
    ) -> None:
        self.review = review
        self.classes = classes
        self.mistakes = np.concatenate(
            [review.truth.corners[review.missed], to_corners(review.false.boxes)]
        )
        has_image = sample.path is not None or sample.array is not None
        self.scene = sample.scene(record).load() if has_image else None
        self.shape = self.scene.shape if self.scene else self._extent_of_boxes()

    def overview(self) -> Element:
        """Shows the whole image or, if its mistakes would be specks, the part that has most."""
        edges = bounds(self.mistakes)
        typical_length = float(np.median((edges[:, 2:] - edges[:, :2]).max(axis=1)))
        side = OVERVIEW_SIDE * max(typical_length / SMALLEST_SHOWN, 1)
        side = min(side, LARGEST_PART)
        centre = _busiest(self.mistakes.mean(axis=1), side)
        return self._draw(
            window_around(centre, side, self.shape), OVERVIEW_SIDE, MOST_OVERVIEW_BOXES
        )

    def close_up(self, false_box: int) -> Element:
        box = self.review.false.boxes[false_box]
        side = np.clip(CONTEXT * box[2:4].max(), LEAST_CONTEXT, LARGEST_PART)
        window = window_around(box[:2], side, self.shape)
        picture = self._draw(window, CLOSE_UP_SIDE, MOST_CLOSE_UP_BOXES)
        outline = points(to_corners(box[None])[0] - window.origin)
        picture.append(tag("polygon", points=outline, class_="false chosen"))
        return picture

    def _draw(self, window: Window, side: int, most_boxes: int) -> Element:
        height, width = window.shape
        layers = []
        if self.scene:
            pixels = self.scene.read(window, min(side / max(window.shape), 1.0))
            layers.append(tag("image", href=picture_address(pixels), width=width, height=height))
        outlines = list(islice(self._outlines(window), most_boxes))
        layers += reversed(outlines)  # so that mistakes lie on top
        return tag("svg", *layers, viewBox=f"0 0 {width} {height}", class_="picture")

    def _outlines(self, window: Window) -> Iterator[Element]:
        """Yields the boxes that show in a window, mistakes first."""
        hits, false, truth, missed, *_ = self.review
        groups = (
            ("miss", truth.corners[missed], truth.labels[missed], None),
            ("false", to_corners(false.boxes), false.labels, false.scores),
            ("hit", to_corners(hits.boxes), hits.labels, hits.scores),
            ("difficult", truth.corners[truth.difficult], truth.labels[truth.difficult], None),
        )
        for kind, corners, labels, scores in groups:
            placed = corners - window.origin
            shows = (placed.max(axis=1) > 0) & (placed.min(axis=1) < window.shape[::-1])
            for row in np.flatnonzero(shows.all(axis=1)):
                caption = self.classes[labels[row]]
                if scores is not None:
                    caption += f" {scores[row]:.2f}"
                yield tag("polygon", tag("title", caption), points=points(placed[row]), class_=kind)

    def _extent_of_boxes(self) -> tuple[int, int]:
        corners = np.concatenate([self.review.truth.corners, self.mistakes])
        width, height = np.ceil(corners.max(axis=(0, 1), initial=1))
        return int(height), int(width)


def _busiest(centres: np.ndarray, side: float) -> np.ndarray:
    """Returns the one of `centres` (N, 2) that has most others in the square about it."""
    tried = centres[:: len(centres) // MOST_TRIED_CENTRES + 1]
    company = [(np.abs(centres - centre) < side / 2).all(axis=1).sum() for centre in tried]
    return tried[np.argmax(company)]
