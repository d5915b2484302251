"""The trainer's main loop: it queues the models that are due, takes jobs and watches each run."""

import logging
import signal
import threading
import time

from braid.errors import NotFoundError, UnavailableError
from braid.settings import Settings
from braid.store import Claim, Store
from braid_trainer import models
from braid_trainer.jobs.process import JobProcess, JobState
from braid_trainer.jobs.schedule import enqueue_due
from braid_trainer.jobs.upkeep import Upkeep

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_HEARTBEAT_SECONDS = 0.5
_SCHEDULE_SECONDS = 1.0


def run(store: Store, config: Settings) -> None:
    """Run jobs until SIGTERM or SIGINT, either of which puts a running job back in the queue."""
    models.parse_settings(config.model, {})

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    run_until(stop, store, config)


def run_until(stop: threading.Event, store: Store, config: Settings) -> None:
    """Schedule and run jobs until `stop` is set, outlasting any outage of the database."""
    log.info("the trainer is waiting for jobs")
    in_outage = False
    next_schedule = 0.0
    upkeep = Upkeep(store, config.keep_events)

    while not stop.is_set():
        try:
            store.imports.finish(stop.is_set)
            upkeep.take_turn()
            if time.monotonic() >= next_schedule:
                next_schedule = time.monotonic() + _SCHEDULE_SECONDS
                store.imports.remove_abandoned()
                enqueue_due(store, config, store.jobs.now())
            if claim := store.jobs.claim():
                _run_job(store, config, claim, stop)
        except UnavailableError as error:
            if not in_outage:
                log.warning("%s; the trainer will keep trying", error)
            in_outage = True
        else:
            if in_outage:
                log.info("the database is back")
            in_outage = False

        time.sleep(_POLL_SECONDS)  # not `stop.wait`, whose lock the signal handler would need


def _run_job(store: Store, config: Settings, claim: Claim, stop: threading.Event) -> None:
    log.info("job %s: training %s", claim.job.id, claim.job.model)
    with JobProcess(config, claim) as process:
        while not stop.is_set() and _heartbeat(store, claim, process.state):
            if process.wait(_HEARTBEAT_SECONDS):
                break

    if process.state.error:
        store.jobs.fail(claim, process.state.error)
    elif stop.is_set():
        store.jobs.release(claim)
    _log_outcome(store, claim)


def _heartbeat(store: Store, claim: Claim, state: JobState) -> bool:
    """Store the job's progress, and return whether the job should go on."""
    try:
        is_claimed = store.jobs.heartbeat(claim, state.progress, state.stage)
    except UnavailableError:
        return True  # fitting needs no database

    # Publishing ends the claim and then clears old snapshots away, which is worth waiting for.
    return is_claimed or state.stage == "publishing"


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
