"""Keeps the server's child processes running, and ends them with it."""

import ctypes
import logging
import multiprocessing
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from time import monotonic
from typing import Protocol, Self

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 25  # how long a child may take to end by itself

_MAX_BACKOFF_SECONDS = 30.0
_PR_SET_PDEATHSIG = 1
_PRCTL = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


class Process(Protocol):
    """The part of `subprocess.Popen` that the supervisor uses."""

    def poll(self) -> int | None: ...
    def wait(self, timeout: float | None = None) -> object: ...
    def terminate(self) -> None: ...
    def kill(self) -> None: ...


class Supervisor:
    """Owns the child processes. Leaving its `with` block ends them."""

    def __init__(self) -> None:
        self._children: list[_Child] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        processes = [child.process for child in self._children if child.process]
        for process in processes:
            process.terminate()

        deadline = monotonic() + SHUTDOWN_SECONDS
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - monotonic(), 0))
            process.kill()
            process.wait()

    def start(self, name: str, launch: Callable[[], Process]) -> None:
        """Start a child by calling `launch`, which is called again for each restart."""
        child = _Child(name, launch)
        self._children.append(child)
        child.ensure_running()

    def restart_exited(self) -> None:
        """Restart the children that have exited. The server calls this every second or so."""
        for child in self._children:
            child.ensure_running()


class _Child:
    def __init__(self, name: str, launch: Callable[[], Process]) -> None:
        self.process: Process | None = None
        self._name = name
        self._launch = launch
        self._started_at = 0.0
        self._backoff = 0.0

    def ensure_running(self) -> None:
        """Start the process if it is not running, waiting longer each time that it exits early."""
        if self.process and (status := self.process.poll()) is not None:
            log.error("The %s ended with status %d and will be started again", self._name, status)
            self.process = None
            exited_early = monotonic() - self._started_at < _MAX_BACKOFF_SECONDS
            self._backoff = min(2 * self._backoff + 1, _MAX_BACKOFF_SECONDS) if exited_early else 0

        if self.process is None and monotonic() >= self._started_at + self._backoff:
            self.process = self._launch()
            self._started_at = monotonic()


def spawn(command: Sequence[str], environment: Mapping[str, str]) -> Process:
    """Run a command in a child process that ends with this one."""
    return subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        preexec_fn=lambda: _end_with_parent(signal.SIGTERM),
    )


class Fork:
    """A copy of this process that runs a function, and ends with this process."""

    def __init__(self, function: Callable[[], None]) -> None:
        def run() -> None:
            _end_with_parent(signal.SIGKILL)  # at once, so that a new server can have the port
            function()

        self._process = multiprocessing.get_context("fork").Process(target=run)
        self._process.start()
        self.wait = self._process.join
        self.terminate = self._process.terminate
        self.kill = self._process.kill

    def poll(self) -> int | None:
        return self._process.exitcode


def _end_with_parent(number: signal.Signals) -> None:
    """Ask Linux for a signal when the parent dies, so that even `kill -9` leaves no child."""
    if _PRCTL:
        _PRCTL(_PR_SET_PDEATHSIG, int(number))
