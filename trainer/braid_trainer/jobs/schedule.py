"""Decides which models are due for retraining."""

import math
from collections.abc import Sequence
from itertools import takewhile

from braid.settings import Settings
from braid.store import DatabaseStatus, Job, SnapshotInfo, Store
from braid.times import SECOND

_SMALL_DATA_EVENTS = 10_000
_SMALL_DATA_INTERVAL_SECONDS = 60.0
_MIN_INTERVAL_SECONDS = 5.0
_FAST_GROWTH_FACTOR = 1.2
_IDLE_TO_TRAINING_RATIO = 5


def enqueue_due(store: Store, config: Settings, now: int) -> None:
    """Queue a job for each model that is due at `now`, a time on the database's clock.

    The default model follows the data. Any other is retrained only to forget an erased user.
    """
    interval = config.retrain_every
    if interval is None:
        return

    jobs = store.jobs.recent()  # first, so that a job which ends meanwhile is not repeated
    status = store.poll()
    for model in sorted({config.model, *status.active}):
        if _must_wait([job for job in jobs if job.model == model], interval, now):
            continue

        is_default = model == config.model
        active = store.snapshots.active(model)
        if active is None:
            if is_default and store.counts().items:
                store.jobs.enqueue(model, scheduled=True)
            continue

        last_relevant_change = status.number if is_default else status.last_erasure
        if active.held or active.change_number >= last_relevant_change:
            continue
        if _age(active.created, now) >= min(interval, _early_interval(store, status, active)):
            store.jobs.enqueue(model, active.report["given"], scheduled=True)


def _early_interval(store: Store, status: DatabaseStatus, active: SnapshotInfo) -> float:
    """Return the age, in seconds, at which this snapshot is due ahead of the usual interval."""
    trained_on = active.report["data"]
    is_small = status.events < _SMALL_DATA_EVENTS
    items = store.counts().items if is_small else trained_on["items"]  # counting reads whole tables
    if items + status.events >= _FAST_GROWTH_FACTOR * (trained_on["items"] + trained_on["events"]):
        return _MIN_INTERVAL_SECONDS

    idle_seconds: float = _IDLE_TO_TRAINING_RATIO * active.report["seconds"]
    if status.last_erasure > active.change_number:
        return max(_MIN_INTERVAL_SECONDS, idle_seconds)
    if is_small:
        return max(_SMALL_DATA_INTERVAL_SECONDS, idle_seconds)
    return math.inf


def _must_wait(jobs: Sequence[Job], interval: float, now: int) -> bool:
    """Return whether a model's latest jobs, newest first, rule out another for now.

    They do while one is unfinished, and for longer after each scheduled one that did not succeed.
    """
    if any(job.status in ("queued", "running") for job in jobs):
        return True

    since_success = takewhile(lambda job: job.status != "succeeded", jobs)
    unsuccessful = [job for job in since_success if job.scheduled]
    if not unsuccessful:
        return False

    latest = unsuccessful[0]
    if latest.status == "cancelled":
        backoff = interval
    else:
        backoff = min(interval, _MIN_INTERVAL_SECONDS * 2 ** len(unsuccessful))
    return _age(latest.finished or now, now) < backoff


def _age(time: int, now: int) -> float:
    """Return the seconds between a stored time and now, in either direction.

    A time far in the future was written under a wrong clock, and must not stop the schedule.
    """
    return abs(now - time) / SECOND
