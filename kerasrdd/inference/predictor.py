"""The path from image files, arrays and videos to `Detections`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Unpack

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.detections import Detections
from kerasrdd.errors import UNREADABLE, InputError, SearchError
from kerasrdd.image_boxes import TRACK
from kerasrdd.imagery.spooling import SpooledImage
from kerasrdd.imagery.video import is_video, read_frames
from kerasrdd.inference.ahead import mapped_ahead
from kerasrdd.inference.area import Area
from kerasrdd.inference.attaching import attach_source
from kerasrdd.inference.clip import Clip
from kerasrdd.inference.image_search import ImageSearch, OpenedImage
from kerasrdd.inference.local import LocalRunner, Runner
from kerasrdd.inference.networks import Networks
from kerasrdd.inference.sources import expanded, gives_one_result
from kerasrdd.options import DEFAULT_OPTIONS, SearchKeywords, SearchOptions
from kerasrdd.record import Record

CPU_WIDTH = 2  # one image is read, or its boxes merged, while another is in the network


class Outcome(NamedTuple):
    """An image with its boxes, unless they have to wait for its turn."""

    image: OpenedImage
    found: Detections | None


@dataclass
class Predictor:
    """A model as `detect` runs it. It can be pickled, and on a CPU then needs no TensorFlow.

    Attributes:
        networks: Asked once a call, while the first image is being read.
        most_candidates: Limits the boxes of an image that enter NMS, to the best at each scale.
        width: How many images, or windows, are on their way through the network at once.

    Example:
        >>> predictor = kerasrdd.load_predictor("hisrdd_nano_aerial")
        >>> results = pool.map(predictor.detect, paths)
    """

    networks: Networks
    record: Record
    anchors: Anchors
    most_candidates: int | None = None
    width: int = CPU_WIDTH

    def detect(self, source: Any, **options: Unpack[SearchKeywords]) -> Any:
        """Returns an image's `Detections`, or a list for several. See `Detector.detect`."""
        results = list(self.stream(source, **options))
        return results[0] if gives_one_result(source) else results

    def stream(self, sources: Any, **options: Unpack[SearchKeywords]) -> Iterator[Detections]:
        """Checks the options now, and yields each image's or frame's result as it is ready."""
        chosen = SearchOptions(**options)
        search = ImageSearch(self.record, self.anchors, chosen, self.most_candidates)
        results = self._results(expanded(sources), search, chosen, None)
        return results if search.area is None else _if_any_is_inside(results, search.area)

    def search(
        self,
        sources: Iterable[Any],
        options: SearchOptions = DEFAULT_OPTIONS,
        on_unreadable: Callable[[Exception], None] | None = None,
    ) -> Iterator[Detections]:
        """`stream` for files and arrays alone, with its options as one object.

        An image that can't be read raises, or is skipped after a call to `on_unreadable`. One
        that lies outside the area has no boxes, and no scales.
        """
        search = ImageSearch(self.record, self.anchors, options, self.most_candidates)
        return self._results(sources, search, options, on_unreadable)

    def _results(
        self,
        sources: Iterable[Any],
        search: ImageSearch,
        options: SearchOptions,
        on_unreadable: Callable[[Exception], None] | None,
    ) -> Iterator[Detections]:
        runner = self._runner(search, options.scheduler)
        images = _open_each(sources, search, options.track)
        with ExitStack() as stack:
            begin = partial(_begin, search, runner)
            outcomes = stack.enter_context(mapped_ahead(begin, images, runner.width))
            stack.callback(runner.close)  # first, which ends the waits of those threads
            runner.start()
            for outcome in outcomes:
                found = _finish(runner, outcome, options.track)
                if isinstance(found, Detections):
                    yield found
                elif on_unreadable is None or isinstance(found, SearchError):
                    raise found
                else:
                    on_unreadable(found)

    def _runner(self, search: ImageSearch, scheduler: Any) -> Runner:
        local = LocalRunner(search, self.networks, self.width)
        if scheduler is None:
            return local
        try:
            from kerasrdd.inference.cluster import ClusterRunner
        except ModuleNotFoundError as error:
            raise InputError("a cluster needs kerasrdd's `dask` extra, on every machine") from error
        return ClusterRunner(scheduler, local)


def _open_each(
    sources: Iterable[Any], search: ImageSearch, track: bool
) -> Iterator[OpenedImage | Exception]:
    stills = Clip() if track else None  # tracked images are one video's frames
    for source in sources:
        try:
            parts, clip = (read_frames(source), Clip()) if is_video(source) else ([source], stills)
            for part in parts:
                yield search.open(part, clip)
        except UNREADABLE as error:
            yield _titled(error, source)


def _begin(
    search: ImageSearch, runner: Runner, image: OpenedImage | Exception
) -> Outcome | Exception:
    if isinstance(image, Exception):
        return image
    if image.is_outside:
        return Outcome(image, search.nothing())
    try:
        return Outcome(image, runner.boxes_in(image) if runner.is_early(image) else None)
    except UNREADABLE as error:
        return _titled(error, image.source)


def _finish(runner: Runner, outcome: Outcome | Exception, track: bool) -> Detections | Exception:
    if isinstance(outcome, Exception):
        return outcome
    image, found = outcome
    try:
        if found is None:
            found = runner.boxes_in(image)
        if track and image.clip is not None:
            found.extra[TRACK] = image.clip.ids_of(found, image.scene)
        return attach_source(found, image.scene, image.source)
    except UNREADABLE as error:
        return _titled(error, image.source)


def _titled(error: Exception, source: Any) -> Exception:
    is_the_files = isinstance(source, SpooledImage) and not isinstance(error, SearchError)
    return source.retitled(error) if is_the_files else error


def _if_any_is_inside(results: Iterator[Detections], area: Area) -> Iterator[Detections]:
    """Some of a set of tiles lie outside an area. If all do, the area is a mistake."""
    outside: list[Detections] = []
    for found in results:
        if found.scales:
            yield from outside
            yield found
            yield from results
            return
        if found.source is None:  # frames and arrays are alike, and may never end
            raise area.outside_error([found.path])
        outside.append(found)
    if outside:
        raise area.outside_error([found.path for found in outside])
