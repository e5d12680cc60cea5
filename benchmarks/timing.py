"""The benchmarks' stopwatch."""

import time
from collections.abc import Callable


def timed(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began
