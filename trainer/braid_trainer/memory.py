"""Giving freed memory back to the system between the stages of a training."""

import ctypes

from braid_trainer.models.contract import Progress

# glibc keeps what each thread frees for that thread, where the next stage cannot use it.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda pad: None)


def releasing(progress: Progress) -> Progress:
    """`progress`, which also releases memory whenever a new stage begins."""
    last = ""

    def report(fraction: float, stage: str) -> None:
        nonlocal last
        if stage != last:
            _trim(0)
        last = stage
        progress(fraction, stage)

    return report
