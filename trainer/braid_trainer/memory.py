"""Giving freed memory back to the operating system between the stages of a training."""

import ctypes

from braid_trainer.models.contract import Progress

# glibc keeps the memory that a thread frees for that thread, where the next stage cannot use it.
# Other C libraries lack this function.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def releasing(progress: Progress) -> Progress:
    """Return a callback that calls `progress`, and releases memory whenever a new stage begins."""
    current_stage = ""

    def report(fraction: float, stage: str) -> None:
        nonlocal current_stage
        if stage != current_stage and _malloc_trim is not None:
            _malloc_trim(0)
        current_stage = stage
        progress(fraction, stage)

    return report
