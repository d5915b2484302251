"""Sizing the steps of long work, so that other writers never wait long for one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

STEP_SECONDS = 0.005
MIN_STEP_SIZE = 200
MAX_STEP_SIZE = 5_000


class Pace:
    """Finds how many rows a step can take in `STEP_SECONDS`, from the time that the last took."""

    def __init__(self) -> None:
        self.size = MIN_STEP_SIZE

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Time a step's work. Leave out its commit, which a smaller step would not shorten."""
        start = time.perf_counter()
        yield
        factor = STEP_SECONDS / max(time.perf_counter() - start, STEP_SECONDS / 2)
        self.size = min(max(round(self.size * factor), MIN_STEP_SIZE), MAX_STEP_SIZE)
