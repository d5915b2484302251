"""Keeps the processes of `braid serve` running, and ends them with it."""

import ctypes
import logging
import multiprocessing
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Protocol

log = logging.getLogger(__name__)

PATIENCE = 25  # seconds that a child gets to end by itself

_PR_SET_PDEATHSIG = 1
_PRCTL = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_LONGEST_PAUSE = 30.0  # seconds before a child that keeps failing is started again


class Process(Protocol):
    def poll(self) -> int | None: ...
    def wait(self, timeout: float | None = None) -> object: ...
    def terminate(self) -> None: ...
    def kill(self) -> None: ...


def spawn(command: Sequence[str], environment: dict[str, str]) -> Process:
    return subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        preexec_fn=lambda: _end_with_parent(signal.SIGTERM),
    )


class Fork:
    """A copy of this process that runs a function."""

    def __init__(self, work: Callable[[], None]) -> None:
        def run() -> None:
            _end_with_parent(signal.SIGKILL)  # at once, so that a new server can have the port
            work()

        self._process = multiprocessing.get_context("fork").Process(target=run)
        self._process.start()
        self.wait = self._process.join
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def poll(self) -> int | None:
        return self._process.exitcode


@dataclass
class Child:
    name: str
    start: Callable[[], Process]
    process: Process | None = None
    _started: float = 0.0
    _pause: float = 0.0

    def tend(self) -> None:
        """Start it if it is not running, waiting longer each time that it ends early."""
        if self.process and (status := self.process.poll()) is not None:
            log.error("The %s ended with status %d and will be started again", self.name, status)
            early = monotonic() - self._started < _LONGEST_PAUSE
            self._pause = min(2 * self._pause + 1, _LONGEST_PAUSE) if early else 0.0
            self.process = None
        if self.process is None and monotonic() >= self._started + self._pause:
            self.process, self._started = self.start(), monotonic()


def stop(children: Sequence[Child]) -> None:
    processes = [child.process for child in children if child.process]
    for process in processes:
        process.terminate()
    deadline = monotonic() + PATIENCE
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - monotonic(), 0))
        process.kill()
        process.wait()


def _end_with_parent(number: signal.Signals) -> None:
    """Even `kill -9` of the parent then leaves no child behind. Only Linux offers this."""
    if _PRCTL:
        _PRCTL(_PR_SET_PDEATHSIG, int(number))
