"""Checks that labels are in their image's pixels, and brings them there where that is plain."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.formats.base import Reading, Shape
from kerasrdd.formats.objects import LabelledObject
from kerasrdd.imagery.images import RASTER_DRIVERS
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.picture_files import header_of

LARGEST_FRACTION = 1.5  # a turned box's corner may lie outside the image
ROUNDING = 1  # pixels by which two sizes may differ and be the same
# For the orientations that swap the sides: whether x, then y, is mirrored after the swap.
EXIF_MIRRORS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def image_shape(image: Path | np.ndarray) -> Shape:
    """Like a scene's `shape`, without the search for files that place a picture on the map."""
    if isinstance(image, Path) and image.suffix.lower() not in RASTER_DRIVERS:
        header = header_of(image)
        if header.shape and header.orientation not in EXIF_MIRRORS:
            return header.shape
    return open_scene(image).shape


def check_not_fractions(objects: Sequence[LabelledObject], where: object) -> None:
    """Raises if all of an image's objects lie within its first pixel or so."""
    if not objects or abs(objects[0].corners[2]) > LARGEST_FRACTION:
        return
    corners = np.array([found.corners for found in objects])
    if np.abs(corners).max() <= LARGEST_FRACTION and (corners % 1).any():
        raise InputError(
            f"{where}: the coordinates look like fractions of the image, and must be in pixels"
        )


def in_image_frame(
    objects: list[LabelledObject],
    stated: Sequence[float],
    image: Path | np.ndarray,
    where: object,
    reading: Reading,
) -> list[LabelledObject]:
    """Returns objects that were labelled on an image of the `stated` shape, on the real one."""
    try:
        shape = image_shape(image)
    except InputError, OSError:
        return objects  # whoever needs the pixels reports it
    if min(stated) <= 0 or max(abs(stated[0] - shape[0]), abs(stated[1] - shape[1])) <= ROUNDING:
        return objects
    name = image.name if isinstance(image, Path) else "the image"
    sizes = (
        f"{where}: the labels say {stated[1]:g} x {stated[0]:g}, "
        f"and {name} is {shape[1]} x {shape[0]}"
    )
    swapped = tuple(stated) == shape[::-1]
    orientation = header_of(image).orientation if isinstance(image, Path) else 1
    if swapped and (mirrors := EXIF_MIRRORS.get(orientation)):
        reading.problems.append(f"{sizes}: they were turned as its EXIF turns it")
        signs = np.where(mirrors, -1, 1)
        return _moved(objects, np.fliplr(np.diag(signs)), np.multiply(mirrors, shape[::-1]))
    fits_image = _lie_within(objects, shape)
    if not objects or (fits_image and (swapped or not _lie_within(objects, stated))):
        reading.problems.append(f"{sizes}: that size was taken to be a mistake")
        return objects
    scales = np.divide(shape, stated)[::-1]
    if np.ptp(scales) * min(stated) > 2 * ROUNDING * max(scales.max(), 1):
        raise InputError(f"{sizes}: it may have been cut or stretched since; mend the stated size")
    reading.problems.append(f"{sizes}: they were scaled to fit")
    return _moved(objects, np.diag(scales), np.zeros(2))


def _lie_within(objects: list[LabelledObject], shape: Shape | Sequence[float]) -> bool:
    centres = np.reshape([found.corners for found in objects], (-1, 4, 2)).mean(axis=1)
    return bool((centres <= shape[::-1]).all())


def _moved(
    objects: list[LabelledObject], matrix: np.ndarray, shift: np.ndarray
) -> list[LabelledObject]:
    def move(values: Sequence[float]) -> np.ndarray:
        return np.reshape(values, (-1, 2)) @ matrix.T + shift

    growth = abs(np.linalg.det(matrix))
    return [
        found._replace(
            corners=move(found.corners).ravel().tolist(),
            xyxy=None if found.xyxy is None else np.sort(move(found.xyxy), axis=0).ravel().tolist(),
            area=None if found.area is None else found.area * growth,
        )
        for found in objects
    ]
