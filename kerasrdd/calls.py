"""`kerasrdd.detect` and `kerasrdd.stream`, which need TensorFlow only on a model's first run."""

import logging
import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Unpack, overload

from kerasrdd import presets
from kerasrdd.detections import Detections
from kerasrdd.files import PathLike
from kerasrdd.imagery.picture_files import file_version
from kerasrdd.inference.cache import CacheEntry
from kerasrdd.inference.notices import chosen_model_notice, nothing_found_advice
from kerasrdd.inference.predictor import Predictor
from kerasrdd.options import OneImage, SearchKeywords, SearchOptions

if TYPE_CHECKING:
    from kerasrdd.models import Detector

MOST_KEPT = 4


@overload
def detect(  # type: ignore[overload-overlap]
    source: OneImage, model: "PathLike | Detector | None" = None, **options: Unpack[SearchKeywords]
) -> Detections: ...
@overload
def detect(
    source: Iterable[Any],
    model: "PathLike | Detector | None" = None,
    **options: Unpack[SearchKeywords],
) -> list[Detections]: ...
@overload
def detect(
    source: Any, model: "PathLike | Detector | None" = None, **options: Unpack[SearchKeywords]
) -> Any: ...
def detect(
    source: Any, model: "PathLike | Detector | None" = None, **options: Unpack[SearchKeywords]
) -> Detections | list[Detections]:
    """Finds objects in an image, or gives a list for several images or for a video.

    `Detector.detect` describes the sources, and the options: `threshold`, `scale`, `bands`,
    `flips`, `classes`, `area`, `track`, `full_precision` and `scheduler`.

    Args:
        model: Whatever `load` takes, or a detector. By default, the aerial preset.

    Example:
        >>> kerasrdd.detect("harbour.tif", classes=["ship"]).counts()
        {'ship': 212}
    """
    predictor = _predictor_of(model)
    results: Detections | list[Detections] = predictor.detect(source, **options)
    each = [results] if isinstance(results, Detections) else results
    if each and not any(map(len, each)):
        chosen = SearchOptions(**options)
        _say_once(nothing_found_advice(predictor.record, chosen, str(model), flags=False))
    return results


def stream(
    sources: Any, model: "PathLike | Detector | None" = None, **options: Unpack[SearchKeywords]
) -> Iterator[Detections]:
    """Like `detect`, but yields each image's or frame's result as it is ready.

    Example:
        >>> for frame in kerasrdd.stream("traffic.mp4", track=True):
        ...     print(frame.frame, frame.extra["track"])
    """
    return _predictor_of(model).stream(sources, **options)


def load_predictor(model: PathLike = presets.DEFAULT) -> Predictor:
    """Returns a model's `Predictor`, from the cache that `detect` uses. It can be pickled.

    Example:
        >>> predictor = kerasrdd.load_predictor("runs/ships")
        >>> predictor.detect("harbour.tif", threshold=0.5)
    """
    return cached_predictor(model)


def cached_predictor(
    model: PathLike, before_loading: Callable[[], None] | None = None
) -> Predictor:
    """Returns a model's predictor from the cache on disk, or else makes it and puts it there.

    `before_loading` is called only in that case, which imports Keras and takes seconds.
    """
    entry = CacheEntry(presets.files_of(model))
    predictor = entry.read()
    if predictor is None:
        if before_loading:
            before_loading()
        from kerasrdd.models import load

        predictor = load(model).predictor(fixed=True)
        entry.write(predictor)
    return predictor


def _kept_predictor(model: str) -> Predictor:
    # A loop over images must not ask the hub about each.
    files = [] if model.startswith(presets.HUB_PREFIX) else presets.files_of(model)
    return _predictor_for(model, tuple(map(file_version, files)), os.getpid())


@lru_cache(maxsize=MOST_KEPT)
def _predictor_for(model: str, versions: Hashable, process: int) -> Predictor:
    """A changed file is loaded again, and a forked process can't use its parent's runtime."""
    return cached_predictor(model)


def _predictor_of(model: "PathLike | Detector | None") -> Predictor:
    if model is None:
        predictor = _kept_predictor(presets.DEFAULT)
        _say_once(chosen_model_notice(presets.DEFAULT))
        return predictor
    if isinstance(model, str | os.PathLike):
        return _kept_predictor(os.fspath(model))
    return model.predictor()


@cache
def _say_once(message: str) -> None:
    logging.getLogger("kerasrdd").warning(message)
