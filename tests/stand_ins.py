"""Networks that know where objects are, so that a search can be tested without TensorFlow."""

import sys
from pathlib import Path

import cv2
import numpy as np

from kerasrdd.boxes import from_corners, to_corners
from kerasrdd.boxes.codings import HISRDDAnchors
from kerasrdd.inference.predictor import Predictor
from kerasrdd.record import Record

ANCHORS = HISRDDAnchors((8,), ((1.0, 1.0),))


def outputs_for(boxes, labels, classes, images):
    """Returns the logits and offsets that stand for these boxes."""
    count = images.shape[1] * images.shape[2] // 64
    logits, offsets = np.full((1, count, classes), -20.0), np.zeros((1, count, 5))
    located = ANCHORS.locate(np.arange(len(boxes)), *images.shape[1:3])
    logits[0, np.arange(len(boxes)), labels] = 3
    shifts, sides = (boxes[:, :2] - located[:, :2]) / 8, np.log(boxes[:, 2:4] / 8)
    offsets[0, : len(boxes)] = np.column_stack([shifts, sides, 2 * boxes[:, 4]])
    return logits, offsets


def fitted(outlines):
    rectangles = [cv2.boxPoints(cv2.minAreaRect(np.float32(points))) for points in outlines]
    return from_corners(np.reshape(rectangles, (-1, 4, 2)))


def blob_finder(images):
    """Boxes whatever is white, and so only the visible part of what a window cuts."""
    white = (images[0, ..., 0] > 127).astype(np.uint8)
    outlines, _ = cv2.findContours(white, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = fitted(outlines) + np.array([0.5, 0.5, 1, 1, 0])
    return outputs_for(boxes, 0, 1, images)


class BlobModel:
    """Calls a red blob a `car`, and a white one a `ship`. It notes the shapes that it is shown."""

    def __init__(self, **settings):
        self.shown = []
        self.record = Record(("ship", "car"), **{"tile_size": 128} | settings)

    def network(self, images):
        self.shown.append(images.shape[1:3])
        logits, offsets = blob_finder(images)
        count = np.count_nonzero(logits > 0)
        located = ANCHORS.locate(np.arange(count), *images.shape[1:3])
        boxes = ANCHORS.decode(offsets[0, :count], located)
        x, y = boxes[:, :2].astype(int).T
        return outputs_for(boxes, (images[0, y, x, 2] < 128).astype(int), 2, images)

    def predictor(self):
        return Predictor(lambda _: self.network, self.record, ANCHORS)

    def serve_the_command_line(self, monkeypatch):
        """It then stands for `--model model.keras`, in the current folder."""
        Path("model.keras").write_text("a stand-in")
        command = sys.modules["kerasrdd.cli.detect"]
        monkeypatch.setattr(command, "open_predictor", lambda *arguments: self.predictor())


def blobs(boxes, height, width, cars=()):
    """Returns dark ground with white boxes, and red ones at the indices in `cars`."""
    image = np.full((height, width, 3), 30, np.uint8)
    for index, corners in enumerate(to_corners(np.reshape(boxes, (-1, 5)))):
        outline = np.round((corners - 0.5) * 16).astype(np.int32, order="C")
        colour = (255, 0, 0) if index in cars else (255, 255, 255)
        cv2.fillConvexPoly(image, outline, colour, shift=4)
    return image
