"""Follows objects from frame to frame, by the exact overlap of their turned boxes.

Upright envelopes would not do: those of cars parked at 45 degrees overlap their neighbours' more
than a moving car overlaps itself.
"""

import cv2
import numpy as np

from kerasrdd.boxes import to_xyxy
from kerasrdd.boxes.neighbours import touching_pairs
from kerasrdd.boxes.overlap import in_frame_of, indexed_iou
from kerasrdd.boxes.scored import ScoredBoxes, concatenate
from kerasrdd.image_boxes import TRACK

MOST_MISSED = 30  # frames for which an unseen object keeps its id
LEAST_IOU = 0.2
# A pair's merit is its overlap, lessened for another class and for each frame that was missed.
OTHER_CLASS, PER_MISSED = 0.8, 0.98
LEAST_GAIN = 0.15  # the share of a surprise that goes into a settled track's speed
FIRST_REACH, LARGEST_GROWTH = 1.5, 1.5  # for an object's first step: in its lengths, and a factor
SQUARISH = 0.8  # either side of so square a box may be its length
CROWD = 5  # the least number of objects whose common surprise is the camera's doing
THUMBNAIL_SIDE, LEAST_RESPONSE, LEAST_JERK = 256, 0.1, 1.5

Pairs = tuple[np.ndarray, np.ndarray]  # rows of tracks, and of new boxes


class Camera:
    """Measures how far the whole picture has moved since the frame before."""

    def __init__(self) -> None:
        self.last: np.ndarray | None = None

    def shift(self, pixels: np.ndarray) -> np.ndarray | None:
        """Returns (x, y) in pixels; None where it can't be told."""
        step = -(-max(pixels.shape[:2]) // THUMBNAIL_SIDE)
        if min(pixels.shape[:2]) < 8 * step:
            return None
        band = cv2.extractChannel(pixels, pixels.shape[2] // 2)
        thumbnail = cv2.resize(band, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        last, self.last = self.last, thumbnail
        if last is None or last.shape != thumbnail.shape:
            return None
        window = cv2.createHanningWindow(thumbnail.shape[::-1], cv2.CV_32F)
        before, after = (image.astype(np.float32) for image in (last, thumbnail))
        shift, response = cv2.phaseCorrelate(before - before.mean(), after - after.mean(), window)
        return step * np.array(shift) if response > LEAST_RESPONSE else None


class Tracker:
    """Gives each object an id, from 1 up. Each is expected to keep its speed in the picture.

    Example:
        >>> tracker = Tracker()
        >>> ids = [tracker.update(found) for found in frames]
    """

    def __init__(self) -> None:
        self.next_id = 1
        self.camera_speed = np.zeros(2)
        self.tracks = self._new_tracks(concatenate([]))

    def update(self, found: ScoredBoxes, camera_shift: np.ndarray | None = None) -> np.ndarray:
        """Returns the ids (N,) of the next frame's boxes."""
        tracks = self.tracks
        tracks.boxes[:, :2] += tracks.extra["speed"]
        pairs = self._pairs_by_overlap(found, camera_shift)
        self._follow_the_crowd(found, pairs)
        rows, cols = np.concatenate([pairs, self._first_steps(found, pairs)], axis=1)

        seen = tracks.extra["seen"][rows]
        surprise = found.boxes[cols, :2] - tracks.boxes[rows, :2]
        gain = _gain(seen) / (tracks.extra["missed"][rows] + 1)
        tracks.extra["speed"][rows] += gain[:, None] * surprise
        tracks.boxes[rows], tracks.labels[rows] = found.boxes[cols], found.labels[cols]
        tracks.extra["seen"][rows] += 1
        tracks.extra["missed"] += 1
        tracks.extra["missed"][rows] = 0

        if camera_shift is not None:
            self.camera_speed = camera_shift
        elif len(rows) >= CROWD:
            self.camera_speed = np.median(tracks.extra["speed"][rows], axis=0)
        unpaired = np.setdiff1d(np.arange(len(found)), cols)
        new = self._new_tracks(found[unpaired])
        self.tracks = concatenate([tracks[tracks.extra["missed"] <= MOST_MISSED], new])
        ids = np.zeros(len(found), np.int64)
        ids[cols], ids[unpaired] = tracks.extra[TRACK][rows], new.extra[TRACK]
        return ids

    def _new_tracks(self, found: ScoredBoxes) -> ScoredBoxes:
        count = len(found)
        extra = {
            TRACK: self.next_id + np.arange(count),
            "speed": np.tile(self.camera_speed, (count, 1)),
            "seen": np.ones(count, int),
            "missed": np.zeros(count, int),
        }
        self.next_id += count
        return ScoredBoxes(found.boxes, found.scores, found.labels, extra=extra)

    def _pairs_by_overlap(self, found: ScoredBoxes, camera_shift: np.ndarray | None) -> Pairs:
        """A change in the camera's speed is believed only if the boxes bear it out.

        On plain ground, what was measured may be one object's motion.
        """
        jerk = np.zeros(2) if camera_shift is None else camera_shift - self.camera_speed
        pairs, merit = self._overlaps(found, np.zeros(2))
        if np.linalg.norm(jerk) > LEAST_JERK:
            other_pairs, other_merit = self._overlaps(found, jerk)
            if other_merit > merit:
                self.tracks.boxes[:, :2] += jerk
                self.tracks.extra["speed"] += jerk
                return other_pairs
        return pairs

    def _overlaps(self, found: ScoredBoxes, shift: np.ndarray) -> tuple[Pairs, float]:
        expected = self.tracks.boxes + np.array([*shift, 0, 0, 0])
        rows, cols = touching_pairs(to_xyxy(expected), to_xyxy(found.boxes))
        overlaps = indexed_iou(expected, rows, found.boxes, cols)
        rows, cols, merits = (values[overlaps > LEAST_IOU] for values in (rows, cols, overlaps))
        merits *= np.where(self.tracks.labels[rows] == found.labels[cols], 1, OTHER_CLASS)
        merits *= PER_MISSED ** self.tracks.extra["missed"][rows]
        chosen = _best_first(rows, cols, merits)
        return (rows[chosen], cols[chosen]), float(merits[chosen].sum())

    def _follow_the_crowd(self, found: ScoredBoxes, pairs: Pairs) -> None:
        """Moves the unseen tracks by the surprise that the others have in common."""
        rows, cols = pairs
        if len(rows) >= CROWD:
            common = np.median(found.boxes[cols, :2] - self.tracks.boxes[rows, :2], axis=0)
            unseen = np.setdiff1d(np.arange(len(self.tracks)), rows)
            self.tracks.boxes[unseen, :2] += common
            gain = _gain(np.median(self.tracks.extra["seen"][rows]))
            self.tracks.extra["speed"][unseen] += gain * common

    def _first_steps(self, found: ScoredBoxes, pairs: Pairs) -> Pairs:
        """Pairs by distance the objects of unknown speed, which may have left their own box."""
        extra = self.tracks.extra
        young = np.setdiff1d(np.flatnonzero(extra["seen"] + extra["missed"] == 1), pairs[0])
        free = np.setdiff1d(np.arange(len(found)), pairs[1])
        old, new = self.tracks[young], found[free]
        old_lengths, new_lengths = (part.boxes[:, 2:4].max(axis=1) for part in (old, new))
        reach = FIRST_REACH * old_lengths[:, None]
        around = np.hstack([old.boxes[:, :2] - reach, old.boxes[:, :2] + reach])
        rows, cols = touching_pairs(around, np.tile(new.boxes[:, :2], 2))
        distances = np.linalg.norm(old.boxes[rows, :2] - new.boxes[cols, :2], axis=1)
        growth = np.abs(np.log(new_lengths[cols] / old_lengths[rows]))
        alike = (old.labels[rows] == new.labels[cols]) & (growth < np.log(LARGEST_GROWTH))
        alike &= _is_ahead(old.boxes[rows], new.boxes[cols])
        rows, cols = rows[alike], cols[alike]
        chosen = _best_first(rows, cols, -distances[alike])
        return young[rows[chosen]], free[cols[chosen]]


def _is_ahead(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """A vehicle moves along its length. What turns up at its side is a neighbour."""
    x, y, *_ = in_frame_of(old, new)
    widths, heights = old[:, 2], old[:, 3]
    along_x = (np.abs(y) < heights / 2) & (widths > SQUARISH * heights)
    along_y = (np.abs(x) < widths / 2) & (heights > SQUARISH * widths)
    return along_x | along_y


def _gain(seen: np.ndarray) -> np.ndarray:
    """A young track's speed is the mean of its steps so far."""
    return np.maximum(1 / seen, LEAST_GAIN)


def _best_first(rows: np.ndarray, cols: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """Returns which pairs to keep, so that no row or column is in two."""
    order = np.argsort(-merits, kind="stable")
    used_rows, used_cols, chosen = set(), set(), []
    for index, row, col in np.column_stack([order, rows[order], cols[order]]).tolist():
        if row not in used_rows and col not in used_cols:
            used_rows.add(row)
            used_cols.add(col)
            chosen.append(index)
    return np.array(chosen, int)
