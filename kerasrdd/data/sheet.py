"""A contact sheet of images with their boxes drawn."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from kerasrdd.data.sample import Sample
from kerasrdd.detections import Detections
from kerasrdd.drawing.boxes import FONT, draw_boxes, write_picture
from kerasrdd.imagery.windows import window_around
from kerasrdd.record import Record

IMAGES, COLUMNS, CELL, TITLE, GAP = 12, 4, 480, 20, 4
SMALLEST_SHOWN = 14  # pixels; where objects would be drawn smaller, a part of the image is shown


def spread(samples: Sequence[Sample]) -> list[Sample]:
    """Returns a sheet's worth, from all through the samples, preferring those with objects."""
    labelled = [sample for sample in samples if len(sample.labels)] or list(samples)
    count = min(IMAGES, len(labelled))
    return [labelled[index * len(labelled) // count] for index in range(count)]


def write_sheet(
    path: Path,
    pairs: Sequence[tuple[Sample, Detections]],
    record: Record | None = None,
    scores: bool = False,
) -> None:
    columns, height, width = min(len(pairs), COLUMNS), CELL + TITLE + GAP, CELL + GAP
    sheet = np.full((math.ceil(len(pairs) / columns) * height, columns * width, 3), 32, np.uint8)
    for index, (sample, found) in enumerate(pairs):
        cell = sheet[index // columns * height :, index % columns * width :][:height, :CELL]
        picture = _picture(sample, found, record, scores)[:CELL, :CELL]
        cell[TITLE : TITLE + picture.shape[0], : picture.shape[1]] = picture
        title = cell[:TITLE].copy()
        cell[:TITLE] = cv2.putText(
            title, sample.name, (2, 14), FONT, 0.45, (255,) * 3, 1, cv2.LINE_AA
        )
    write_picture(path, sheet)


def _picture(sample: Sample, found: Detections, record: Record | None, scores: bool) -> np.ndarray:
    scene = sample.scene(record).load()
    side, centre = float(max(scene.shape)), np.zeros(2)
    if len(sample.boxes):
        typical = max(float(np.median(sample.boxes[:, 2:4].max(axis=1))), SMALLEST_SHOWN)
        side, centre = min(side, CELL * typical / SMALLEST_SHOWN), sample.boxes[0, :2]
    window = window_around(centre, min(side, 10 * CELL) if scene.windowed else side, scene.shape)
    zoom, found = CELL / max(window.shape), found[window.reaches(found.boxes)]
    captions = found.captions() if scores else found.names
    corners = (found.corners - window.origin) * zoom
    return draw_boxes(scene.read(window, zoom), corners, found.labels, captions)
