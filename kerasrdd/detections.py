"""What a detector found in one image, and the ways to show, save and convert it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kerasrdd.drawing.boxes import encode_png
from kerasrdd.drawing.crops import upright_crops
from kerasrdd.drawing.results import Colours, draw_result
from kerasrdd.files import PathLike
from kerasrdd.image_boxes import ImageBoxes
from kerasrdd.outputs import conversions, save_detections
from kerasrdd.outputs.text import short_table

if TYPE_CHECKING:
    import geopandas  # type: ignore[import-untyped]
    import pandas  # type: ignore[import-untyped]
    import supervision
    from matplotlib.axes import Axes

NOTEBOOK_SIDE = 1024  # pixels


class Detections(ImageBoxes):
    """Boxes with their scores and classes. Index it with a mask, a slice or indices.

    Attributes:
        boxes: (N, 5) `cx, cy, w, h, angle` in pixels of the source image, whose origin is the
            top-left corner of its first pixel. The angle is in radians, clockwise on screen,
            within [-pi/4, pi/4).
        scores: (N,) confidence from 0 to 1.
        labels: (N,) indices into `classes`.
        classes: Every class name that the model knows.
        path: The image's or the video's file, if it had one.
        image: The RGB image to draw on, perhaps reduced, or a function that reads it.
        shape: The source image's height and width.
        georeference: Where its pixels lie on the Earth, if its file says.
        source: Reads parts of the image's file, if it had one.
        scales: The factors that the image was searched at.
        frame: In a video, the frame's number, from 0.
        time: In a video, the seconds since its first frame.
        extra: Further columns by name, such as `track`, indexed along with the boxes.

    Example:
        >>> found = kerasrdd.detect("harbour.jpg")
        >>> found[found.names == "ship"].save("ships.csv")
    """

    def draw(
        self,
        image: np.ndarray | None = None,
        *,
        line_width: int | None = None,
        captions: bool | Sequence[str] | None = None,
        colours: Colours = None,
    ) -> np.ndarray:
        """Returns an RGB copy of `image`, by default the source, with the surest boxes on top.

        Args:
            line_width: In pixels. By default it suits the picture and each object.
            captions: True for all, False for none, or a text for each box. By default, those are
                drawn that hide no small object and no other caption.
            colours: One colour, or some classes' by name: a Matplotlib name, "#rrggbb" or RGB
                from 0 to 255. By default each class has its own, or each tracked object.

        Example:
            >>> picture = found.draw(line_width=1, captions=False, colours={"ship": "red"})
        """
        return draw_result(self, image, line_width=line_width, captions=captions, colours=colours)

    def plot(
        self,
        image: np.ndarray | None = None,
        ax: "Axes | None" = None,
        *,
        line_width: int | None = None,
        captions: bool | Sequence[str] | None = None,
        colours: Colours = None,
    ) -> "Axes":
        """Shows what `draw` returns on Matplotlib axes, new ones by default, and returns them.

        Example:
            >>> found.plot(captions=False).set_title("Ships")
        """
        picture = self.draw(image, line_width=line_width, captions=captions, colours=colours)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=(10, 10), layout="tight").add_subplot()
        height, width = self.shape if image is None and self.shape else picture.shape[:2]
        ax.imshow(picture, extent=(0, width, height, 0))
        ax.set_axis_off()
        return ax

    def crops(self, margin: float = 0) -> list[np.ndarray]:
        """Returns each object as RGB at full resolution, turned so that its box is upright.

        Args:
            margin: Pixels to add on each side. What lies outside the image is black.

        Example:
            >>> best = found.crops(margin=4)[0]  # (h + 8, w + 8, 3)
        """
        return upright_crops(self, margin)

    def to_pandas(self) -> "pandas.DataFrame":
        """Returns a row for each box, with the columns of CSV output.

        Example:
            >>> found.to_pandas().groupby("class")["w"].median()
        """
        return conversions.to_pandas(self)

    def to_geopandas(self) -> "geopandas.GeoDataFrame":
        """Returns each object's outline in the raster's own CRS; in pixels, if it has none.

        Example:
            >>> found.to_geopandas().to_crs(4326).explore()
        """
        return conversions.to_geopandas(self)

    def to_supervision(self) -> "supervision.Detections":
        """Returns the boxes with their oriented corners, class names and track ids.

        Example:
            >>> supervision.OrientedBoxAnnotator().annotate(image, found.to_supervision())
        """
        return conversions.to_supervision(self)

    def save(self, path: PathLike, format: str | None = None, *, overwrite: bool = False) -> None:
        """Writes a picture (.jpg, .png), a layer (.gpkg, .shp, .geojson) or rows (.csv, .json).

        With a label `format`, such as "yolo", `path` is a folder. A file that kerasrdd didn't
        write, or that has been changed since, is replaced only with `overwrite`.

        Example:
            >>> found.save("ships.gpkg")
            >>> found.save("labels/", "yolo")
        """
        save_detections(self, path, format, overwrite=overwrite)

    def __repr__(self) -> str:
        return short_table(self)

    def _repr_png_(self) -> bytes | None:
        if self.image is None:
            return None
        return encode_png(draw_result(self, largest_side=NOTEBOOK_SIDE))
