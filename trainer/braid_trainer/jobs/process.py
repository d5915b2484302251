"""Runs a job in a process of its own, whose memory goes back to the system when it ends."""

import logging
import multiprocessing
import os
import signal
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple, Self

from braid.errors import BraidError
from braid.settings import Settings
from braid.store import Claim, Store

log = logging.getLogger(__name__)

_NICENESS = 10  # the service comes first on a shared machine
_MAX_ERROR_LENGTH = 500


class JobState(NamedTuple):
    """What a job's process reports to the trainer."""

    progress: float = 0
    stage: str = "starting"
    error: str | None = None


class JobProcess:
    """A running job, as the trainer sees it. Leaving its `with` block kills it if need be."""

    def __init__(self, config: Settings, claim: Claim) -> None:
        os.environ["PYTHONSAFEPATH"] = "1"  # or the fork server imports from the working directory
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["braid_trainer.jobs.preload"])

        self._job_id = claim.job.id
        self._receiver, self._sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_train, args=(config, claim, self._sender))
        # The first start waits for the libraries to load, and heartbeats must go on meanwhile.
        self._watcher = threading.Thread(target=self._start_and_watch)
        self._start_returned = threading.Event()
        self.state = JobState()

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._start_returned.wait()
        if self._process.is_alive():
            self._process.kill()
            self._process.join()
        self._process.close()

        self._watcher.join()
        self._receiver.close()

    def wait(self, timeout: float) -> bool:
        """Wait at most `timeout` seconds for the job to end, and return whether it has."""
        self._watcher.join(timeout)
        return not self._watcher.is_alive()

    def _start_and_watch(self) -> None:
        try:
            self._process.start()
            log.info("job %s: running in process %s", self._job_id, self._process.pid)
        finally:
            self._sender.close()  # so that the pipe ends when the process does
            self._start_returned.set()

        with suppress(EOFError, OSError):  # a killed process may leave half a message
            while True:
                self.state = self._receiver.recv()


def _train(config: Settings, claim: Claim, sender: Connection) -> None:
    """Train and publish, in the job's process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the trainer puts the job back
    os.nice(max(_NICENESS - os.nice(0), 0))
    threading.Thread(target=_exit_with_the_trainer, daemon=True).start()

    def report_progress(fraction: float, stage: str) -> None:
        sender.send(JobState(float(fraction), stage))

    try:
        from braid_trainer.train import train  # here, so that the trainer itself stays small

        with Store(config.database_url, config.cache_dir) as store:
            train(store, config, claim.job.model, claim.job.settings, report_progress, claim)
    except BraidError as error:
        sender.send(JobState(error=str(error)))
    except Exception as error:
        traceback.print_exc()
        message = f"the training failed with {type(error).__name__}: {error}"
        sender.send(JobState(error=message[:_MAX_ERROR_LENGTH]))


def _exit_with_the_trainer() -> None:
    if trainer := multiprocessing.parent_process():
        trainer.join()
        os._exit(1)
