"""One self-contained web page on what a model gets wrong."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from kerasrdd.drawing import page_charts
from kerasrdd.drawing.markup import page, table, tag
from kerasrdd.errors import InputError
from kerasrdd.evaluation import report_pictures
from kerasrdd.evaluation.assessment import COLUMNS, Assessment, cells_of
from kerasrdd.evaluation.comparison import NO_OBJECT
from kerasrdd.evaluation.curves import COCO_RECALLS
from kerasrdd.evaluation.mistakes import SIZE_EDGES, Review, found_by_size
from kerasrdd.evaluation.report_pictures import Pictures
from kerasrdd.files import PathLike, expand_home
from kerasrdd.record import Record
from kerasrdd.stamps import check_replaceable, write_stamped

PAGE_NAME = "report.html"
SURE = 0.5  # the least score of a box that casts doubt on the labels
MOST_CURVES, MOST_MATRIX_CLASSES, MOST_LISTED = 100, 40, 500
WORST_IMAGES, UNLABELLED_CLOSE_UPS, MISLABELLED_CLOSE_UPS = 12, 24, 12
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; background: white;
       max-width: 1200px; margin: 2em auto; padding: 0 1em; }
h1, figcaption { overflow-wrap: anywhere; }
h2 { margin: 1.8em 0 .2em; }
p, small { color: #59616c; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .8em; text-align: right; border-bottom: 1px solid #e6e9ed; }
th:first-child, td:first-child { text-align: left; }
figure { margin: 0; font-size: 13px; }
small { display: block; }
summary { margin: 1em 0; cursor: pointer; }
.wide { overflow-x: auto; }
.grid { display: grid; gap: 1em; grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)); }
.large { grid-template-columns: repeat(auto-fill, minmax(min(450px, 100%), 1fr)); }
"""


class Suspect(NamedTuple):
    """A sure box that the labels call false, by its image's index and its own among the false."""

    score: float
    image: int
    box: int


def report_file(folder: PathLike, overwrite: bool = False) -> Path:
    """Returns where the page goes, having checked that it would replace nothing of a user's."""
    folder = expand_home(folder)
    if blocking := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"{blocking}: is a file; name a folder for the report")
    check_replaceable(folder / PAGE_NAME, overwrite)
    return folder / PAGE_NAME


def write_report(
    path: Path, assessment: Assessment, title: str, record: Record | None = None
) -> None:
    """Writes the page. With a model's `record`, images are shown as that model sees them."""
    report = _Report(assessment, record)
    pictured = tag("div", report_pictures.legend(), *report.worst_images(), *report.label_errors())
    body = [
        tag("h1", title),
        *report.scores(),
        *report.confusion(),
        *report.curves(),
        *report.sizes(),
        tag("h2", "Worst images"),
        pictured,
    ]
    write_stamped(path, page(title, STYLE + page_charts.STYLE + report_pictures.STYLE, body))


class _Report:
    """Each public method yields one section."""

    def __init__(self, assessment: Assessment, record: Record | None) -> None:
        self.assessment = assessment
        self.record = record
        self.classes = assessment.scorer.classes
        self.samples = assessment.dataset.samples
        self.reviews = assessment.reviews

    def scores(self) -> Iterator[Element]:
        figures = self.assessment.figures
        yield tag(
            "p",
            f"{len(self.samples):,} images. Apart from AP and its curves, this page counts the "
            f"boxes that score above {self.assessment.threshold:g}. A hit has the class of its "
            "object, and an IoU with it above 0.5.",
        )
        yield tag("h2", "Scores")
        rows = [[name, *cells_of(row)] for name, row in figures["per_class"].items()]
        overall = [tag("b", cell) for cell in ("all", *cells_of(figures))]
        yield table(["class", *COLUMNS], [overall, *rows])

    def confusion(self) -> Iterator[Element]:
        names, counts = self.assessment.confusion
        yield tag("h2", "Confusion matrix")
        note = (
            "Each row is a labelled class, and each column what it was found as. "
            "The last column holds misses, and the last row false boxes."
        )
        shown = np.arange(len(names) - 1)
        if len(shown) > MOST_MATRIX_CLASSES:
            mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
            shown = np.sort(np.argsort(-mistakes[:-1])[:MOST_MATRIX_CLASSES])
            note += f" These are the {len(shown)} classes with the most mistakes."
        shown = np.append(shown, len(names) - 1)
        yield tag("p", note)
        yield page_charts.matrix([names[i] for i in shown], counts[np.ix_(shown, shown)])

    def curves(self) -> Iterator[Element]:
        curves = self.assessment.scorer.curves()
        charts = []
        for name in list(curves)[:MOST_CURVES]:
            figures = self.assessment.figures["per_class"][name]
            chart = page_charts.precision_curve(
                COCO_RECALLS,
                curves[name].precision_at(COCO_RECALLS),
                marked=(figures["recall"], figures["precision"]),
            )
            charts.append(_figure(chart, name, f"ap50 {figures['ap50']:.3f}"))
        note = "The commonest class comes first. The dot marks the threshold."
        if len(curves) > MOST_CURVES:
            note += f" These are the first {MOST_CURVES}."
        yield tag("h2", "Precision-recall curves")
        yield tag("p", note)
        yield tag("div", *charts, class_="grid")

    def sizes(self) -> Iterator[Element]:
        between = (f"{low} to {high}" for low, high in pairwise(SIZE_EDGES))
        ranges = [f"under {SIZE_EDGES[0]}", *between, f"{SIZE_EDGES[-1]} or more"]
        rows: list[list[Element | str]] = [
            [size, f"{objects:,}", f"{found / objects:.3f}", page_charts.bar(found / objects)]
            for size, found, objects in zip(ranges, *found_by_size(self.reviews), strict=True)
            if objects
        ]
        yield tag("h2", "Recall by object size")
        yield tag("p", "An object's size is the root of its area, in the image's own pixels.")
        yield table(["size", "objects", "recall", ""], rows)

    def worst_images(self) -> Iterator[Element]:
        mistakes = np.array([review.mistake_count for review in self.reviews])
        worst = np.argsort(-mistakes, kind="stable")[:WORST_IMAGES]
        figures = []
        for image in worst[mistakes[worst] > 0]:
            review = self.reviews[image]
            missed = review.missed.sum()
            tally = f"{len(review.hits)} hit, {missed} missed, {len(review.false)} false"
            figures.append(_figure(self._pictures(image).overview(), self._name(image), tally))
        yield tag(
            "p",
            f"{np.count_nonzero(mistakes):,} of the images have a miss or a false box. A large "
            "one is shown where it has most. Point at a box for its class and score.",
        )
        yield tag("div", *figures, class_="grid large")

    def label_errors(self) -> Iterator[Element]:
        yield tag("h2", "Likely label errors")
        yield tag("h3", "Sure boxes where nothing is labelled")
        yield from self._suspects(lambda review: review.unlabelled, UNLABELLED_CLOSE_UPS)
        yield tag("h3", "Sure boxes on a label of another class")
        yield from self._suspects(
            lambda review: review.mistaken_for != NO_OBJECT, MISLABELLED_CLOSE_UPS
        )

    def _suspects(self, chosen: Callable[[Review], np.ndarray], shown: int) -> Iterator[Element]:
        suspects = [
            Suspect(float(review.false.scores[box]), image, int(box))
            for image, review in enumerate(self.reviews)
            for box in np.flatnonzero(chosen(review) & (review.false.scores > SURE))
        ]
        suspects.sort(key=lambda suspect: -suspect.score)
        least = max(SURE, self.assessment.threshold)
        yield tag("p", f"Boxes of this kind that score above {least:g}: {len(suspects):,}.")
        if suspects:
            yield tag("div", *self._close_ups(suspects[:shown]), class_="grid")
            rows = [
                [self._name(suspect.image), self._claim(suspect), self._place(suspect)]
                for suspect in suspects[:MOST_LISTED]
            ]
            summary = tag("summary", f"The surest {len(rows)}, as a list")
            yield tag("details", summary, table(["image", "box", "centre"], rows))

    def _close_ups(self, suspects: list[Suspect]) -> list[Element]:
        """Reads each image once, and holds one at a time."""
        by_image = defaultdict(list)
        for suspect in suspects:
            by_image[suspect.image].append(suspect)
        figures = {}
        for image, of_image in by_image.items():
            pictures = self._pictures(image)
            for suspect in of_image:
                where = f"{self._name(image)}, at {self._place(suspect)}"
                close_up = pictures.close_up(suspect.box)
                figures[suspect] = _figure(close_up, self._claim(suspect), where)
        return [figures[suspect] for suspect in suspects]

    def _claim(self, suspect: Suspect) -> str:
        review = self.reviews[suspect.image]
        claim = f"{self.classes[review.false.labels[suspect.box]]} {suspect.score:.2f}"
        mistaken = review.mistaken_for[suspect.box]
        if mistaken == NO_OBJECT:
            return claim
        return f"{claim}, labelled {self.classes[review.truth.labels[mistaken]]}"

    def _place(self, suspect: Suspect) -> str:
        x, y = self.reviews[suspect.image].false.boxes[suspect.box, :2]
        return f"{x:.0f}, {y:.0f}"

    def _name(self, image: int) -> str:
        return self.samples[image].name

    def _pictures(self, image: int) -> Pictures:
        return Pictures(self.samples[image], self.reviews[image], self.classes, self.record)


def _figure(picture: Element, name: str, detail: str) -> Element:
    return tag("figure", picture, tag("figcaption", tag("b", name), " ", tag("small", detail)))
