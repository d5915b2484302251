"""Giving freed memory back to the operating system between the steps of a training."""

import ctypes
from time import monotonic

from braid_trainer.models.contract import Progress

# glibc keeps the memory that a thread frees for that thread, where the next stage cannot use it.
# Other C libraries lack this function.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
_MIN_INTERVAL_SECONDS = 2


def releasing(progress: Progress) -> Progress:
    """Return a callback that calls `progress`, and releases memory after each long step."""
    released_at = monotonic()

    def report(fraction: float, stage: str) -> None:
        nonlocal released_at
        if monotonic() > released_at + _MIN_INTERVAL_SECONDS and _malloc_trim is not None:
            _malloc_trim(0)
            released_at = monotonic()
        progress(fraction, stage)

    return report
