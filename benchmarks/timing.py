"""What the benchmarks share."""

import statistics
import time


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def median_seconds(function, *arguments, repeats):
    """An odd number of repeats, from three, leaves a slow first call out of the result."""
    return statistics.median(seconds(function, *arguments) for _ in range(repeats))
