"""Takes whatever a caller hands to `detect` or `stream` to a predictor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kerasrdd.detections import Detections
from kerasrdd.inference.area import Area, read_area
from kerasrdd.inference.predictor import Predictor
from kerasrdd.inference.sources import expanded, gives_one_result
from kerasrdd.options import SearchOptions


def detect_with(
    predictor: Predictor, source: Any, options: SearchOptions
) -> Detections | list[Detections]:
    results = list(stream_with(predictor, source, options))
    return results[0] if gives_one_result(source) else results


def stream_with(predictor: Predictor, sources: Any, options: SearchOptions) -> Iterator[Detections]:
    """Checks the options now, and searches as results are asked for."""
    options.check(predictor.record)
    if options.area is None:
        return predictor.search(expanded(sources), options)
    area = read_area(options.area)
    return _if_any_is_inside(predictor.search(expanded(sources), replace(options, area=area)), area)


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
