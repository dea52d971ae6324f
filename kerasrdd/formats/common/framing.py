"""Fits boxes to what Ultralytics accepts: it drops a whole image for one label that is not."""

import numpy as np

from kerasrdd.boxes.convert import envelopes, rotate, to_corners


def fitted_to_image(boxes: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Returns boxes centred in the image, with envelopes no larger than it, and their indices.

    Most are so already, even with corners outside, and stay as they are. The others keep their
    angle and are cut to the part that shows. One of which nothing shows is left out.
    """
    size = np.array(shape[::-1], float)
    upright = envelopes(boxes)[:, :4]
    fits = ((upright >= 0) & (upright <= np.tile(size, 2))).all(axis=1)
    fitted, kept = boxes.copy(), np.ones(len(boxes), bool)
    for index in np.flatnonzero(~fits):
        visible = _visible_part(boxes[index], size)
        if visible is None:
            kept[index] = False
        else:
            fitted[index] = _shrunk_to_fit(visible, size)
    return fitted[kept], np.flatnonzero(kept)


def _visible_part(box: np.ndarray, size: np.ndarray) -> np.ndarray | None:
    """Returns the smallest box, at the same angle, round what the image shows of `box`."""
    import shapely

    part = shapely.Polygon(to_corners([box])[0]) & shapely.box(0, 0, *size)
    if not part.area:
        return None
    x, y = shapely.get_coordinates(part).T
    angle = box[4]
    along_own_axes = np.array(rotate(x, y, -angle))
    low, high = along_own_axes.min(axis=1), along_own_axes.max(axis=1)
    middle = (low + high) / 2
    return np.array([*rotate(middle[0], middle[1], angle), *(high - low), angle])


def _shrunk_to_fit(box: np.ndarray, size: np.ndarray) -> np.ndarray:
    """A turned box that crosses the whole image still has too large an envelope, once cut."""
    excess = max(1.0, *(envelopes(box)[2:4] / size))
    return np.array([*box[:2].clip(0, size), *(box[2:4] / excess), box[4]])
