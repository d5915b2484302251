"""HTTP load, made by wrk."""

import json
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import NamedTuple

CONNECTIONS = 16


class Request(NamedTuple):
    path: str
    body: object = None
    """Posted as JSON if given."""


class Load(NamedTuple):
    rate: float
    """Requests a second."""
    p50: float
    p99: float
    """In milliseconds."""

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
    """Medians of the runs. Each connection sends at once, or at random to offer about `rate`."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for path, body in requests:
            line = f"GET\t{path}\t" if body is None else f"POST\t{path}\t{json.dumps(body)}"
            print(line, file=file, flush=True)
        command = [
            *("wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"),
            *("-H", f"Authorization: Bearer {key}", "-H", "Content-Type: application/json"),
            *("-s", str(Path(__file__).with_suffix(".lua")), url, "--", file.name),
            str(1000 * connections / rate if rate else 0),
        ]
        outcomes = [
            json.loads(subprocess.check_output(command).splitlines()[-1]) for _ in range(runs)
        ]
    if errors := sum(outcome["errors"] for outcome in outcomes):
        raise RuntimeError(f"{errors} requests like {path} failed")
    return Load(*(median(outcome[field] for outcome in outcomes) for field in Load._fields))
