"""A detector's ways to search images, which all lead to its `Predictor`."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack, overload

from kerasrdd.detections import Detections
from kerasrdd.inference.predictor import Predictor
from kerasrdd.options import NamedOnly, OneImage, SearchKeywords
from kerasrdd.record import Bands, Scale


class Detecting:
    """The part of `Detector` that users call to find objects."""

    def predictor(self) -> Predictor:
        raise NotImplementedError

    @overload
    def detect(self, source: OneImage, **options: Unpack[SearchKeywords]) -> Detections: ...  # type: ignore[overload-overlap]
    @overload
    def detect(
        self, source: Iterable[Any], **options: Unpack[SearchKeywords]
    ) -> list[Detections]: ...
    @overload
    def detect(
        self,
        source: Any,
        threshold: float | None = None,
        scale: Scale = None,
        bands: Bands = None,
        flips: bool = False,
    ) -> Any: ...
    def detect(
        self,
        source: Any,
        threshold: float | None = None,
        scale: Scale = None,
        bands: Bands = None,
        flips: bool = False,
        **options: Unpack[NamedOnly],
    ) -> Detections | list[Detections]:
        """Finds objects in an image of any size.

        Args:
            source: A path, an array, one of Pillow's images, a file's bytes, a file object or an
                open rasterio dataset. A list, a folder, a pattern or a video gives a list.
            threshold: The lowest score to report, in place of the record's.
            scale: The factor to resize by, in place of the record's; 1.0 is full resolution.
                With several, the image is searched at each and the results are merged.
            bands: The bands to take in place of the record's, from 1 up, and as many as the model
                has; for a three-band model, one gives grey.
            flips: Whether to search mirrored copies too.
            classes: The only classes to report.
            area: Reports only the objects centred in it, and reads only the windows that touch
                it. It is a GeoJSON, GeoPackage or Shapefile of polygons, a GeoDataFrame, a Shapely
                shape in longitude and latitude, or (left, top, right, bottom) in pixels.
            track: Whether to give each object an id, in `extra["track"]`, that it keeps through
                a video, or through the images in their order.
            full_precision: Whether to run in float32, and not in the 8 or 16 bits that are
                otherwise used where they are safe.
            scheduler: The address of a Dask scheduler, or its `Client`, to search files on.

        Example:
            >>> model.detect("scene.tif", classes=["ship"], area="port.geojson").save("ships.gpkg")
        """
        return self.predictor().detect(
            source, threshold=threshold, scale=scale, bands=bands, flips=flips, **options
        )

    def stream(
        self,
        sources: Any,
        threshold: float | None = None,
        scale: Scale = None,
        bands: Bands = None,
        flips: bool = False,
        **options: Unpack[NamedOnly],
    ) -> Iterator[Detections]:
        """Like `detect`, but yields each image's or frame's result as it is ready.

        Example:
            >>> for frame in model.stream("traffic.mp4", track=True):
            ...     print(frame.frame, frame.extra["track"])
        """
        return self.predictor().stream(
            sources, threshold=threshold, scale=scale, bands=bands, flips=flips, **options
        )
