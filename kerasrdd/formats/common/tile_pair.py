"""Whether two georeferenced images are tiles of one, and which of their boxes are twins."""

import numpy as np

from kerasrdd.image_boxes import ImageBoxes

SAME_GROUND = 0.999  # the IoU of two outlines; tiles of one image never coincide
TWIN_IOU, OTHER_CLASS_IOU = 0.3, 0.7
LARGEST_COMPARED = 1024  # pixels a side
GRID_TOLERANCE = 0.02  # pixels
ROUNDING = 1.0  # the grey levels by which two stretches of one lossless image may differ
# Compression and resampling change single pixels, but leave the grain that another date lacks.
LEAST_CORRELATION, LEAST_GRAIN_CORRELATION = 0.9, 0.6
FAINTEST_GRAIN = 2.0  # grey levels; compression wipes out what is fainter
LEAST_STRETCHED_CORRELATION = 0.8


def outline_of(shape: tuple[int, int]) -> np.ndarray:
    height, width = shape
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], float)


class TilePair:
    """Two results with files and georeferences, compared in the pixels of the first."""

    def __init__(self, first: ImageBoxes, second: ImageBoxes) -> None:
        import shapely

        assert first.shape and second.shape
        self.first, self.second = first, second
        own = shapely.Polygon(outline_of(first.shape))
        other = shapely.MultiPoint(_moved(outline_of(second.shape), second, first)).convex_hull
        self.shared = own & other
        self.coincide = self.shared.area > SAME_GROUND * (own | other).area

    def repeats(self) -> list[tuple[int, int]]:
        """Returns the rows, in each result, of the objects that both found in one image."""
        if self.coincide or self.shared.area < 1:
            return []
        twins = self._twins()
        if not twins:
            return []
        row, _ = twins[0]
        return twins if self._show_the_same(self.first.boxes[row, :2]) else []

    def _twins(self) -> list[tuple[int, int]]:
        import shapely

        # Within the shared ground, a cut box and its whole twin have one shape.
        own = shapely.polygons(self.first.footprints)
        other = shapely.polygons(_moved(self.second.footprints, self.second, self.first))
        rows, cols = shapely.STRtree(other).query(own, "intersects")
        own = shapely.intersection(own[rows], self.shared)
        other = shapely.intersection(other[cols], self.shared)
        common = shapely.area(shapely.intersection(own, other))
        either = shapely.area(own) + shapely.area(other) - common
        alike = np.array(self.first.names)[rows] == np.array(self.second.names)[cols]
        twins = common > np.where(alike, TWIN_IOU, OTHER_CLASS_IOU) * either
        return list(zip(rows[twins].tolist(), cols[twins].tolist(), strict=True))

    def _show_the_same(self, centre: np.ndarray) -> bool:
        """Compares the shared ground, or as much as is cheap around a point of it."""
        import cv2

        first, second = self.first, self.second
        assert first.source and second.source and first.shape and second.shape
        low, high = np.reshape(self.shared.bounds, (2, 2))
        low = np.maximum(low, np.minimum(centre, high) - LARGEST_COMPARED / 2)
        high = np.minimum(high, low + LARGEST_COMPARED)
        own, origin = _read_around(first, np.array([low, high]))
        corners = outline_of(own.shape)
        far_corners = _moved(corners + origin, first, second)
        other, far_origin = _read_around(second, far_corners)
        if not own.size or not other.size:
            return False

        far_corners -= far_origin
        shifts = far_corners - corners
        one_grid = np.abs(shifts - shifts[0].round()).max() < GRID_TOLERANCE
        # OpenCV counts from the centres of pixels.
        triangles = [(points[:3] - 0.5).astype(np.float32) for points in (corners, far_corners)]
        warp = cv2.getAffineTransform(triangles[0], triangles[1])
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if one_grid else cv2.INTER_CUBIC)
        other = cv2.warpAffine(other, warp, own.shape[::-1], flags=flags, borderValue=(np.nan,))
        if one_grid and not (first.source.lossy or second.source.lossy):
            return _differ_only_in_stretch(own, other)
        return _share_their_grain(own, other)


def _moved(points: np.ndarray, source: ImageBoxes, target: ImageBoxes) -> np.ndarray:
    assert source.georeference and target.georeference
    lonlat = source.georeference.to_lonlat(points.reshape(-1, 2))
    return target.georeference.to_pixels(lonlat).reshape(points.shape)


def _read_around(found: ImageBoxes, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the green band within points' envelope, and where it starts."""
    assert found.source and found.shape
    envelope = np.round([points.min(axis=0), points.max(axis=0)])
    (left, top), (right, bottom) = envelope.clip(0, found.shape[::-1]).astype(int).tolist()
    if left == right or top == bottom:
        return np.zeros((0, 0), np.float32), np.array([left, top])
    pixels = found.source.read(slice(top, bottom), slice(left, right))
    return pixels[..., 1].astype(np.float32), np.array([left, top])


def _differ_only_in_stretch(own: np.ndarray, other: np.ndarray) -> bool:
    seen = np.isfinite(other)
    own, other = own[seen], other[seen]
    unclipped = (np.minimum(own, other) > 0) & (np.maximum(own, other) < 255)
    fainter, stronger = sorted([own[unclipped], other[unclipped]], key=_spread)
    if not _spread(fainter):
        return bool(len(own)) and np.array_equal(own, other)
    unexplained = _spread(fainter) ** 2 * (1 - _correlation(fainter, stronger) ** 2)
    # The clipped pixels count too, since they are often the objects.
    return unexplained < ROUNDING**2 and _correlation(own, other) > LEAST_STRETCHED_CORRELATION


def _share_their_grain(own: np.ndarray, other: np.ndarray) -> bool:
    import cv2

    images, around = [own, np.nan_to_num(other)], np.ones((7, 7), np.uint8)
    # A tile that was reprojected has a black collar, which may lie over its neighbour's data.
    black = [cv2.morphologyEx(image, cv2.MORPH_CLOSE, around) == 0 for image in images]
    seen = np.isfinite(other) & (black[0] == black[1])
    inner = cv2.erode(seen.astype(np.uint8), around, iterations=2) > 0
    if not inner.any():
        return False
    smooth = [cv2.blur(image, (2, 2)) for image in images]
    grains = [_clipped((fine - cv2.blur(fine, (3, 3)))[inner]) for fine in smooth]
    return (
        _correlation(smooth[0][inner], smooth[1][inner]) > LEAST_CORRELATION
        and _correlation(*grains) > LEAST_GRAIN_CORRELATION
    )


def _clipped(grain: np.ndarray) -> np.ndarray:
    """Keeps quays and moored boats, which are the same on any date, from outweighing the rest."""
    limit = max(float(np.median(np.abs(grain))), FAINTEST_GRAIN)
    return grain.clip(-limit, limit)


def _spread(values: np.ndarray) -> float:
    return float(values.std()) if len(values) else 0.0


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if _spread(a) and _spread(b) else 0.0
