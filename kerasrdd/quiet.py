"""Keeps TensorFlow's start-up notices from users."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

LOG_LEVEL = "TF_CPP_MIN_LOG_LEVEL"
STANDARD_ERROR = 2


def import_keras() -> None:
    """Imports Keras, if nothing has yet, with the log level that TensorFlow reads as it loads."""
    if "keras" in sys.modules:
        return
    os.environ.setdefault(LOG_LEVEL, "3")
    with without_notices():
        importlib.import_module("keras")


def without_notices() -> AbstractContextManager[None]:
    """TensorFlow's C++ writes some whatever its log level. A user who asks for all gets them."""
    return nullcontext() if os.environ.get(LOG_LEVEL) == "0" else silenced(STANDARD_ERROR)


@contextmanager
def silenced(*descriptors: int) -> Iterator[None]:
    """Discards what is written to these files, by Python or by a library's C++."""
    saved = {descriptor: os.dup(descriptor) for descriptor in descriptors}
    with open(os.devnull, "wb") as nowhere:
        for descriptor in descriptors:
            os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        sys.stdout.flush()
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
