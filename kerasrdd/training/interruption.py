"""Lets a run save itself before Ctrl-C, or a scheduler's SIGTERM, ends it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def deferred_interruption() -> Iterator[threading.Event]:
    """Yields an event that the first signal sets, and delivers that signal as the block ends.

    A second signal is not held back. Outside the main thread, Python delivers none.
    """
    asked = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield asked
        return
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    handlers = {
        n: handler for n, handler in handlers.items() if handler not in (None, signal.SIG_IGN)
    }
    received: list[int] = []

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def note(number: int, frame: Any) -> None:
        restore()
        received.append(number)
        asked.set()

    for number in handlers:
        signal.signal(number, note)
    try:
        yield asked
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])
