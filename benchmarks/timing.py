"""Timing a piece of work."""

import time
from collections.abc import Callable
from statistics import median
from typing import Self


def median_seconds(work: Callable[[], object], runs: int = 3) -> float:
    """Return the median wall-clock time of several calls to `work`."""
    durations = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        durations.append(time.perf_counter() - start)
    return median(durations)


class Stopwatch:
    """Measures the wall-clock time and this process's CPU time over a `with` block."""

    seconds: float
    cpu_seconds: float

    def __enter__(self) -> Self:
        self._start = time.perf_counter()
        self._cpu_start = time.process_time()
        return self

    def __exit__(self, *exception: object) -> None:
        self.seconds = time.perf_counter() - self._start
        self.cpu_seconds = time.process_time() - self._cpu_start
