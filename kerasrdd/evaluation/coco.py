"""COCO's twelve figures, through `hotcoco`, and COCO result files."""

import contextlib
import io
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.boxes import from_upright
from kerasrdd.boxes.convert import bounds
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.data import Dataset
from kerasrdd.errors import InputError
from kerasrdd.evaluation.results import Results, shapes_of
from kerasrdd.files import write_atomically
from kerasrdd.formats import coco
from kerasrdd.formats.objects import fields_of, parse_number

FIGURES = (
    *("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"),
    *("ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"),
)


def truth_of(dataset: Dataset, path: Path) -> coco.CocoTruth:
    if dataset.coco is None:
        raise InputError(f"{path}: COCO results need the ids of one split of a COCO dataset")
    return dataset.coco


def is_results(content: Any) -> bool:
    """Whether JSON is COCO's list of detections, and not our own list of images."""
    first = content[0] if isinstance(content, list) and content else {"detections": []}
    return not (isinstance(first, dict) and "detections" in first)


def read_results(entries: Any, path: Path, dataset: Dataset) -> Results:
    truth = truth_of(dataset, path)
    labels = {str(id_): label for label, id_ in enumerate(truth.category_ids.values())}
    rows = defaultdict(list)
    for number, entry in enumerate(entries, start=1):
        where = f"{path}: detection {number}"
        with fields_of(where):
            image = str(truth.images[str(entry["image_id"])]["id"])
            score = parse_number(str(entry["score"]), where)
            rows[image].append(
                [*coco.read_bbox(entry, where), score, labels[str(entry["category_id"])]]
            )
    arrays = ((image, np.array(found)) for image, found in rows.items())
    by_image = {
        image: ScoredBoxes(from_upright(a[:, :4], "xywh"), a[:, 4], a[:, 5].astype(int))
        for image, a in arrays
    }
    return Results(list(truth.category_ids), by_image)


def write_results(path: Path, results: Results, dataset: Dataset) -> None:
    truth = truth_of(dataset, path)
    entries = [
        {
            "image_id": truth.images[image]["id"],
            "category_id": truth.category_ids[name],
            "bbox": bbox,
            "score": score,
        }
        for image, name, bbox, score in _rows(results, truth)
    ]
    write_atomically(path, json.dumps(entries))


def twelve_figures(results: Results, dataset: Dataset, truth: coco.CocoTruth) -> dict[str, float]:
    """Scores upright envelopes. As in COCO's own code, a size with no objects scores -1."""
    import hotcoco

    # The library wants whole-number ids, and settles tied scores by their order.
    names = sorted((sample.name for sample in dataset), key=lambda name: (len(name), name))
    images = {name: number for number, name in enumerate(names, start=1)}
    classes = {name: number for number, name in enumerate(truth.category_ids, start=1)}

    def library_set(rows: list[tuple[str, str, list[float], dict[str, float]]]) -> hotcoco.COCO:
        annotations = [
            {"id": i, "image_id": images[image], "category_id": classes[name], "bbox": bbox, **more}
            for i, (image, name, bbox, more) in enumerate(rows, start=1)
            if image in images
        ]
        return hotcoco.COCO(
            {
                "images": [{"id": number, "width": 1, "height": 1} for number in images.values()],
                "categories": [{"id": number, "name": name} for name, number in classes.items()],
                "annotations": annotations,
            }
        )

    real = [
        (image, name, [x, y, w, h], {"area": area, "iscrowd": int(crowd)})
        for image, name, x, y, w, h, area, crowd in truth.annotations
    ]
    found = [
        (image, name, bbox, {"area": bbox[2] * bbox[3], "score": score})
        for image, name, bbox, score in _rows(results, truth)
    ]
    evaluation = hotcoco.COCOeval(library_set(real), library_set(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation.summary_lines()
    return dict(zip(FIGURES, map(float, evaluation.stats), strict=True))


def _rows(results: Results, truth: coco.CocoTruth) -> Iterator[tuple[str, str, list[float], float]]:
    """Yields image, class, [x, y, w, h] and score, for the classes that the dataset has."""
    for image, found in results.by_image.items():
        boxes = bounds(shapes_of(found))
        boxes[:, 2:] -= boxes[:, :2]
        for bbox, score, label in zip(
            boxes.round(6).tolist(), found.scores.tolist(), found.labels, strict=True
        ):
            if results.classes[label] in truth.category_ids:
                yield image, results.classes[label], bbox, score
