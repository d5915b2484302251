"""A database of its own, with the real commands and the real server run against it."""

import csv
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cases import Case
from benchmarks.public_data import EVENT_TYPES
from benchmarks.simulated import Size, write_site
from braid.arrays import Array
from braid.times import SECOND, parse_time
from tests.conftest import postgres_database
from tests.servers import Server, serve

# A child's peak memory starts at its parent's, so the parent must be a small process.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-9)
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    """The most memory that the process held."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


@dataclass(frozen=True)
class Site:
    folder: Path
    url: str

    def run(self, *arguments: object) -> Cost:
        """Runs a `braid` command."""
        command = [sys.executable, "-m", "braid_cli", *map(str, arguments)]
        environment = os.environ | {"BRAID_DATABASE_URL": self.url}
        output = subprocess.check_output([sys.executable, "-c", _METER, *command], env=environment)
        return Cost(*map(float, output.split()))

    @contextmanager
    def serve(self, *arguments: str) -> Iterator[Server]:
        with ExitStack() as running:
            yield running.enter_context(serve(self.url, *arguments))
            with redirect_stdout(io.StringIO()):  # the server's log, wanted only after a failure
                running.close()

    def import_case(self, case: Case) -> None:
        """The training events, and all items, links and trust."""
        ids = [item.id for item in case.data.items if item.presence == "present"]
        self._import("items", ["id"], zip(ids))
        for kind in ("items", "links", "trust"):
            if (path := case.data.folder / f"{kind}.csv.gz").exists():
                self.run("import", kind, path)
        self.import_events(case, np.flatnonzero(~case.held_out))

    def import_events(self, case: Case, rows: Array) -> None:
        """Some of the set's events, by their place in it."""
        data, names = case.data, {key: name for name, (key, _) in EVENT_TYPES.items()}
        records = (
            (
                *(data.users[user], data.items[item].id, names[kind], weight, data.reviews[row]),
                "" if np.isnan(rating) else rating,
                moment // SECOND if case.split == "time" else "",
            )
            for row, (user, item, moment, kind, rating, weight) in zip(
                rows, data.events[rows].tolist(), strict=True
            )
        )
        self._import(
            "events", ["user", "item", "type", "weight", "review", "rating", "timestamp"], records
        )

    def import_simulated(self, size: Size) -> Cost:
        """Returns what importing the events cost."""
        write_site(self.folder, size)
        self.run("import", "items", self.folder / "items.csv")
        return self.run("import", "events", self.folder / "events.csv")

    def _import(self, kind: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
        path = self.folder / f"{kind}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        self.run("import", kind, path)


@contextmanager
def new_site(postgres: bool = False) -> Iterator[Site]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="braid-benchmark-")))
        sqlite = f"sqlite:///{folder / 'braid.db'}"
        yield Site(folder, stack.enter_context(postgres_database()) if postgres else sqlite)


def retrain(server: Server) -> float:
    """The seconds for which a job ran, its process's start included."""
    job = server.retrain()
    if job["status"] != "succeeded":
        raise RuntimeError(f"the training failed: {job['error']}")
    return (parse_time(job["finished"]) - parse_time(job["started"])) / SECOND
