"""The trainer's side of `braid_trainer.jobs.job`: hands it a job, hears from it, and ends it."""

import json
import logging
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO

from braid.settings import Settings
from braid.store import Claim

log = logging.getLogger(__name__)


@dataclass
class Running:
    """What a job's process has said so far."""

    progress: float = 0
    stage: str = "starting"
    error: str | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    def listen(self, lines: IO[bytes], job: int) -> None:
        try:
            for line in lines:
                # A library may print too, and a killed process may leave half a line.
                match json.loads(line) if line.startswith(b'{"') and line.endswith(b"}\n") else {}:
                    case {"process": process}:
                        log.info("job %s: running in process %s", job, process)
                    case {"progress": progress, "stage": stage}:
                        self.progress, self.stage = progress, stage
                    case {"error": error}:
                        self.error = error
                    case {"ended": True}:
                        return
        finally:
            self.ended.set()


class Runner:
    """Its process starts with the first job, and again after one was ended early."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    @contextmanager
    def run(self, config: Settings, claim: Claim) -> Iterator[Running]:
        """Leaving the block ends the job, if it is still going."""
        if not self._process or self._process.poll() is not None:
            self.close()
            # -P keeps the working directory's modules out. In a group of its own, the process
            # does not get the terminal's Ctrl-C before the trainer has put the job back.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "braid_trainer.jobs.job"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                process_group=0,
            )
        process, running = self._process, Running()
        assert process.stdin
        listener = threading.Thread(target=running.listen, args=(process.stdout, claim.job.id))
        listener.start()
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(pickle.dumps((config, claim)))
            yield running
        finally:
            if not running.ended.is_set():
                process.stdin.close()
                process.terminate()
                process.wait()
            listener.join()

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.terminate()
            self._process = None
