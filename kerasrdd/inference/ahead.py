"""Works on later items while an earlier one's result is being used."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

_END: Any = object()


@contextmanager
def mapped_ahead[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], width: int
) -> Iterator[Iterator[Result]]:
    """Gives `map(function, items)`, with up to `width` calls under way from now on.

    One thread of its own takes the items in turn, so a slow source holds back no result.
    """
    remaining = iter(items)
    feeder, workers = ThreadPoolExecutor(1), ThreadPoolExecutor(width)

    def start_next() -> Future[Result] | None:
        item = next(remaining, _END)
        return None if item is _END else workers.submit(function, item)

    def results() -> Iterator[Result]:
        while (call := started.popleft().result()) is not None:
            result = call.result()
            started.append(feeder.submit(start_next))
            yield result

    started = deque(feeder.submit(start_next) for _ in range(width))
    try:
        yield results()
    finally:
        feeder.shutdown(cancel_futures=True)
        workers.shutdown(cancel_futures=True)
