"""Which models are due for retraining."""

from collections.abc import Sequence
from itertools import takewhile

from braid.settings import Settings
from braid.store import DatabaseStatus, Job, SnapshotInfo, Store
from braid.times import SECOND

_SMALL = 10_000  # events
_GROWTH = 1.2
_SOON = 5.0  # seconds
_WHILE_SMALL = 60.0
_REST = 5  # times as long as a training takes


def enqueue_due(store: Store, config: Settings, now: int) -> None:
    """The default model follows the data. Any other is retrained only to forget an erased user."""
    every = config.retrain_every
    if every is None:
        return
    jobs = store.jobs.recent()  # first, so that one which ends meanwhile is not repeated
    pulse = store.poll()
    for model in sorted({config.model, *pulse.active}):
        active = store.snapshots.active(model)
        if _must_wait([job for job in jobs if job.model == model], every, now):
            continue
        if active and (active.held or active.cut >= pulse.number):
            continue
        if model != config.model and not (active and pulse.last_erasure > active.cut):
            continue
        if not active:
            if store.counts().items:
                store.jobs.enqueue(model, scheduled=True)
        elif now - active.created >= min(every, _wait(store, pulse, active)) * SECOND:
            store.jobs.enqueue(model, active.report["given"], scheduled=True)


def _wait(store: Store, pulse: DatabaseStatus, active: SnapshotInfo) -> float:
    """How old a snapshot may get, in seconds, where that is less than the usual interval."""
    known, small = active.report["data"], pulse.events < _SMALL
    items = store.counts().items if small else known["items"]  # counting reads whole tables
    if items + pulse.events >= _GROWTH * (known["items"] + known["events"]):
        return _SOON
    rest: float = _REST * active.report["seconds"]
    if pulse.last_erasure > active.cut:
        return max(_SOON, rest)
    return max(_WHILE_SMALL, rest) if small else float("inf")


def _must_wait(jobs: Sequence[Job], every: float, now: int) -> bool:
    """While a job is under way, and ever longer after scheduled ones that did not succeed."""
    if any(job.status in ("queued", "running") for job in jobs):
        return True
    latest = takewhile(lambda job: job.status != "succeeded", jobs)
    setbacks = [job for job in latest if job.scheduled]
    if not setbacks:
        return False
    last = setbacks[0]
    pause = every if last.status == "cancelled" else min(every, _SOON * 2 ** len(setbacks))
    return now - (last.finished or now) < pause * SECOND
