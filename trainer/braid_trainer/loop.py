"""The trainer process: puts due models in the queue, takes jobs, and watches over each."""

import json
import logging
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any

from braid import times
from braid.errors import UnavailableError
from braid.settings import Settings
from braid.store import Claim, Store
from braid_trainer import models
from braid_trainer.schedule import enqueue_due

log = logging.getLogger(__name__)

_TICK = 0.25  # seconds between looks at the queue
_HEARTBEAT = 0.5
_SCHEDULE = 1.0


def run(store: Store, config: Settings) -> None:
    """Until SIGTERM or SIGINT, which put a running job back in the queue."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    models.parse_settings(config.model, {})
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    work(store, config, stop)


def work(store: Store, config: Settings, stop: threading.Event) -> None:
    log.info("the trainer is waiting for jobs")
    away, next_schedule = False, 0.0
    while not stop.is_set():
        try:
            if time.monotonic() >= next_schedule:
                next_schedule = time.monotonic() + _SCHEDULE
                enqueue_due(store, config, times.now())
            if claim := store.jobs.claim():
                _run_job(store, config, claim, stop)
            if away:
                log.info("the database is back")
            away = False
        except UnavailableError as error:
            if not away:
                log.warning("%s; the trainer will keep trying", error)
            away = True
        time.sleep(_TICK)  # not `stop.wait`, whose lock the signal handler would need


def _run_job(store: Store, config: Settings, claim: Claim, stop: threading.Event) -> None:
    job = claim.job
    said: dict[str, Any] = {"progress": 0.0, "stage": "starting"}
    # -P keeps the working directory's modules out. In a group of its own, the process does not
    # get the terminal's Ctrl-C before this one has put the job back.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "braid_trainer.job"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        process_group=0,
    ) as process:
        assert process.stdin
        log.info("job %s: training %s in process %s", job.id, job.model, process.pid)
        listener = threading.Thread(target=_listen, args=(process.stdout, said))
        listener.start()
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(pickle.dumps((config, claim)))
            while listener.is_alive() and not stop.is_set() and _beat(store, claim, said):
                listener.join(_HEARTBEAT)
            ended_alone = not listener.is_alive()
        finally:
            process.kill()
            listener.join()

    if "error" in said:
        store.jobs.fail(claim, said["error"])
    elif stop.is_set():
        store.jobs.release(claim)
    job = store.jobs.get(job.id)
    if ended_alone and job.status == "running":
        # With no more heartbeats it is taken again, a bounded number of times.
        log.error("job %s: its process was ended, perhaps for lack of memory", job.id)
    elif job.error:
        log.error("job %s: %s: %s", job.id, job.status, job.error)
    else:
        log.info("job %s: %s", job.id, job.status)


def _beat(store: Store, claim: Claim, said: dict[str, Any]) -> bool:
    """Whether the job should go on. Fitting needs no database, so an outage does not end it."""
    try:
        ours = store.jobs.heartbeat(claim, said["progress"], said["stage"])
    except UnavailableError:
        return True
    # Publishing ends the claim and then clears old snapshots away, which is worth waiting for.
    return ours or said["stage"] == "publishing"


def _listen(lines: IO[bytes], said: dict[str, Any]) -> None:
    for line in lines:
        if line.startswith(b'{"') and line.endswith(b"}\n"):  # a library may print too
            said.update(json.loads(line))
