"""Compares an export with the model that it came from."""

import numpy as np

from kerasrdd.boxes import iou, nms, to_corners
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.export.graph import OUTPUTS, Exportable, Runner
from kerasrdd.imagery.images import pad_image, scale_image
from kerasrdd.inference.decoding import decode, suppress

PIXELS, SCORE = 0.5, 0.03  # how far a box's corners and its score may differ


def exported_detections(run: Runner, image: np.ndarray, model: Exportable) -> Detections:
    outputs = run(image[None])
    boxes, scores, labels = (outputs[key][0, : outputs["num_detections"][0]] for key in OUTPUTS[:3])
    return Detections(boxes, scores, labels, model.record.classes)


def source_candidates(model: Exportable, image: np.ndarray, threshold: float) -> ScoredBoxes:
    scale = model.record.scale_for(image.shape)
    pixels = pad_image(scale_image(image, scale), model.anchors.size_multiple)
    outputs = model.forward(pixels[None].astype(np.float32))
    logits, offsets = (np.asarray(outputs[key])[0] for key in ("logits", "offsets"))
    found = decode(logits, offsets, model.anchors, pixels.shape, threshold)
    found.boxes[:, :4] /= scale
    return found


def compare(run: Runner, image: np.ndarray, model: Exportable) -> list[float]:
    """Returns how far each exported box is from the source's, in pixels, or raises.

    Two near-equal scores may swap places in NMS, so boxes are compared before it. Then what NMS
    promises is checked: that no sure box is left uncovered, and that no two overlap too much.
    """
    record, found = model.record, exported_detections(run, image, model)
    source = source_candidates(model, image, max(record.threshold - SCORE, record.threshold / 2))
    corners, distances = to_corners(source.boxes), []
    for box, score, label in zip(found.corners, found.scores, found.labels, strict=True):
        alike = corners[(source.labels == label) & (np.abs(source.scores - score) < SCORE)]
        gaps = np.linalg.norm(alike[:, :, None] - box, axis=-1).min(axis=1, initial=np.inf)
        distances.append(float(gaps.max(axis=1).min(initial=np.inf)))
    # Where images are shrunk, the network's own pixels are the finest that it can tell apart.
    if max(distances, default=0) > PIXELS / min(record.scale_for(image.shape), 1):
        raise InputError(f"a box is {max(distances):.2f} px from any of the source model's")
    sure = suppress(source, record)
    sure = sure[sure.scores > record.threshold + SCORE]
    overlaps = iou(sure.boxes, found.boxes)
    overlaps *= (sure.labels[:, None] == found.labels) | (overlaps > record.twin_threshold - SCORE)
    if (overlaps.max(axis=1, initial=0) < min(record.nms_threshold, 0.5) - SCORE).any():
        raise InputError("it misses a box that the source model finds")
    if len(
        nms(found.boxes, found.scores, min(record.nms_threshold + SCORE, 1), found.labels)
    ) < len(found):
        raise InputError("it keeps boxes that overlap too much")
    return distances
