"""The trainer process: puts due models in the queue, takes jobs, and watches over each."""

import logging
import signal
import threading
import time
from contextlib import closing

from braid import times
from braid.errors import NotFoundError, UnavailableError
from braid.settings import Settings
from braid.store import Claim, Store
from braid_trainer import models
from braid_trainer.jobs.runner import Runner, Running
from braid_trainer.jobs.schedule import enqueue_due

log = logging.getLogger(__name__)

_TICK = 0.2  # seconds between looks at the queue
_HEARTBEAT = 0.5
_SCHEDULE = 1.0


def run(store: Store, config: Settings) -> None:
    """Until SIGTERM or SIGINT, which put a running job back in the queue."""
    models.parse_settings(config.model, {})
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with closing(Runner()) as runner:
        work(store, config, runner, stop)


def work(store: Store, config: Settings, runner: Runner, stop: threading.Event) -> None:
    log.info("the trainer is waiting for jobs")
    away, next_schedule = False, 0.0
    while not stop.is_set():
        try:
            if time.monotonic() >= next_schedule:
                next_schedule = time.monotonic() + _SCHEDULE
                enqueue_due(store, config, times.now())
            if claim := store.jobs.claim():
                _run_job(store, config, claim, runner, stop)
            if away:
                log.info("the database is back")
            away = False
        except UnavailableError as error:
            if not away:
                log.warning("%s; the trainer will keep trying", error)
            away = True
        time.sleep(_TICK)  # not `stop.wait`, whose lock the signal handler would need


def _run_job(
    store: Store, config: Settings, claim: Claim, runner: Runner, stop: threading.Event
) -> None:
    log.info("job %s: training %s", claim.job.id, claim.job.model)
    with runner.run(config, claim) as running:
        while not stop.is_set() and _beat(store, claim, running):
            if running.ended.wait(_HEARTBEAT):
                break
    if running.error:
        store.jobs.fail(claim, running.error)
    elif stop.is_set():
        store.jobs.release(claim)
    _log_outcome(store, claim)


def _log_outcome(store: Store, claim: Claim) -> None:
    try:
        job = store.jobs.get(claim.job.id)
    except NotFoundError:
        log.warning("job %s: dropped, as the database was restored from before it", claim.job.id)
        return
    if job.status == "running" and job.attempts == claim.job.attempts:
        # With no more heartbeats it is taken again, a bounded number of times.
        log.error("job %s: its process was ended, perhaps for lack of memory", job.id)
    elif job.error:
        log.error("job %s: %s: %s", job.id, job.status, job.error)
    else:
        log.info("job %s: %s", job.id, job.status)


def _beat(store: Store, claim: Claim, running: Running) -> bool:
    """Whether the job should go on. Fitting needs no database, so an outage does not end it."""
    try:
        ours = store.jobs.heartbeat(claim, running.progress, running.stage)
    except UnavailableError:
        return True
    # Publishing ends the claim and then clears old snapshots away, which is worth waiting for.
    return ours or running.stage == "publishing"
