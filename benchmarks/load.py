"""Putting a server under HTTP load, with wrk."""

import json
import math
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

CONNECTIONS = 16
REQUESTS_PER_CLICK = 10
_SCRIPT = Path(__file__).with_suffix(".lua")


class Request(NamedTuple):
    path: str
    body: object = None
    """If there is a body, it is posted as JSON. Otherwise the request is a GET."""
    key: str = ""
    """An API key or a token of its own, in place of the one that all the requests share."""

    def afresh(self) -> "Request":
        """Return the request for the same list with an `exclude`, so that it is not cached."""
        separator = "&" if "?" in self.path else "?"
        return self._replace(path=f"{self.path}{separator}exclude=none")

    def line(self) -> str:
        """Return the request in the form that the script for wrk reads."""
        if self.body is None:
            return f"GET\t{self.path}\t{self.key}\t\n"
        return f"POST\t{self.path}\t{self.key}\t{json.dumps(self.body)}\n"


class Load(NamedTuple):
    """The requests that were answered in a second, and two percentiles of their latency in ms."""

    rate: float
    p50: float
    p99: float

    def __str__(self) -> str:
        return f"{self.rate:,.0f} a second, p99 {self.p99:.1f} ms"


def load(
    url: str,
    requests: Iterable[Request],
    key: str = "",
    *,
    seconds: int = 2,
    runs: int = 3,
    connections: int = CONNECTIONS,
    rate: float | None = None,
) -> Load:
    """Send `requests` over and over with the API key `key`, and return the medians of the runs.

    Without a `rate`, each connection sends again as soon as it has its answer. With one, the
    connections pause at random, so that together they offer about that many requests a second.
    """
    requests = list(requests)
    mean_pause_ms = 1000 * connections / rate if rate else 0

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(request.line() for request in requests)
        file.flush()
        command = [
            "wrk",
            "--threads=1",
            f"--connections={connections}",
            f"--duration={seconds}s",
            "--timeout=30s",
            f"--header=Authorization: Bearer {key}",
            "--header=Content-Type: application/json",
            f"--script={_SCRIPT}",
            url,
            "--",
            file.name,
            str(mean_pause_ms),
        ]
        outputs = [subprocess.check_output(command) for _ in range(runs)]

    outcomes = [json.loads(output.splitlines()[-1]) for output in outputs]
    if errors := sum(outcome["errors"] for outcome in outcomes):
        raise RuntimeError(f"{errors} requests like {requests[-1].path} failed")
    return Load(*(median(outcome[field] for outcome in outcomes) for field in Load._fields))


def load_with_clicks(
    url: str,
    requests: Iterable[Request],
    key: str,
    users: Sequence[str],
    items: Sequence[str],
    seconds: int,
) -> Load:
    """Run once, with a random user's click on a random item as every tenth request.

    The rate counts only the other requests.
    """
    generator = random.Random(0)
    mixed = []
    for request in requests:
        if len(mixed) % REQUESTS_PER_CLICK == 0:
            click = {"user": generator.choice(users), "item": generator.choice(items)}
            mixed.append(Request("/events", click))
        mixed.append(request)

    outcome = load(url, mixed, key, seconds=seconds, runs=1)
    return outcome._replace(rate=outcome.rate * (1 - 1 / REQUESTS_PER_CLICK))


def warm(url: str, requests: Sequence[Request], key: str) -> None:
    """Send about all the requests once, so that the server's caches are as full as they get."""
    rate = load(url, requests, key, seconds=1, runs=1).rate
    load(url, requests, key, seconds=math.ceil(len(requests) / rate), runs=1)


def in_turns(runs: Mapping[str, Callable[[], Load]], rounds: int = 3) -> dict[str, Load]:
    """Return each run's medians. They take turns, so a slow spell of the machine falls on all."""
    for run in runs.values():
        run()  # This warms the server's caches.

    outcomes: dict[str, list[Load]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            outcomes[name].append(run())
    return {name: Load(*map(median, zip(*outcomes[name], strict=True))) for name in runs}
