"""Draws one image's result on its image."""

from collections.abc import Mapping, Sequence

import numpy as np

from kerasrdd.drawing.boxes import Colour, colours_for, draw_boxes
from kerasrdd.errors import InputError
from kerasrdd.image_boxes import TRACK, ImageBoxes
from kerasrdd.imagery.images import scale_image
from kerasrdd.options import known_classes

AnyColour = str | Sequence[int]
Colours = AnyColour | Mapping[str, AnyColour] | None


def draw_result(
    found: ImageBoxes,
    image: np.ndarray | None = None,
    *,
    line_width: int | None = None,
    captions: bool | Sequence[str] | None = None,
    colours: Colours = None,
    largest_side: int | None = None,
) -> np.ndarray:
    """`Detections.draw` describes the arguments. `largest_side` shrinks the source image first."""
    if line_width is not None and not (line_width >= 1 and line_width % 1 == 0):
        raise InputError(f"line_width must be a whole number from 1 up, not {line_width}")
    zoom = 1.0
    if image is None:
        image, zoom = _source_image(found, largest_side)
    texts, chosen = _captions(found, captions), _colours(found, colours)
    order = np.argsort(-found.scores, kind="stable")
    return draw_boxes(
        image,
        found.footprints[order] * zoom,
        found.labels[order],
        [texts[index] for index in order] if texts else [],
        line_width=None if line_width is None else int(line_width),
        colours=[chosen[index] for index in order],
        every_caption=captions is not None,
    )


def _source_image(found: ImageBoxes, largest_side: int | None) -> tuple[np.ndarray, float]:
    """Returns the image, and the factor from the boxes' pixels to its own."""
    image = found.image() if callable(found.image) else found.image
    if image is None:
        raise ValueError("these detections have no source image: pass one")
    side = max(image.shape[:2])
    shrinking = min(1.0, (largest_side or side) / side)
    return scale_image(image, shrinking), shrinking * side / max(found.shape or image.shape[:2])


def _captions(found: ImageBoxes, captions: bool | Sequence[str] | None) -> list[str]:
    if captions is None or captions is True:
        return found.captions()
    if captions is False:
        return []
    if isinstance(captions, str) or len(captions) != len(found):
        raise InputError(f"captions must be True, False or a list of {len(found)} texts")
    return [str(caption) for caption in captions]


def _colours(found: ImageBoxes, colours: Colours) -> list[Colour]:
    usual = colours_for(found.extra.get(TRACK, found.labels))
    if colours is None:
        return usual
    if not isinstance(colours, Mapping):
        return [_rgb(colours)] * len(found)
    names = known_classes(list(colours), found.classes)
    by_name = dict(zip(names, map(_rgb, colours.values()), strict=True))
    return [by_name.get(name, colour) for name, colour in zip(found.names, usual, strict=True)]


def _rgb(colour: AnyColour) -> Colour:
    from matplotlib.colors import to_rgb

    try:
        red, green, blue = to_rgb(colour) if isinstance(colour, str) else np.divide(colour, 255)
        return tuple(round(255 * level) for level in to_rgb((red, green, blue)))
    except (TypeError, ValueError) as error:
        raise InputError(
            f'{colour!r} is not a colour: give a name, "#rrggbb" or RGB from 0 to 255'
        ) from error
