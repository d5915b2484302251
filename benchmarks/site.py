"""A temporary site: a database of its own, against which the real commands and server are run."""

import csv
import io
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
import typer

from benchmarks.cases import Case
from benchmarks.public_data import EVENT_TYPES
from benchmarks.simulated import Size, write_site
from braid.arrays import Array
from braid.times import SECOND, parse_time
from tests.conftest import postgres_database
from tests.servers import Server

_TIMEOUT_SECONDS = 3_600

# This program runs a command, and prints its seconds and its peak memory in gigabytes. A child's
# peak starts at its parent's memory, so the command needs a small process as its parent.
_METER_PROGRAM = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak_kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak_kibibytes * 1024 / 1e9)
"""


KeptDatabase = Annotated[
    Path | None,
    typer.Option(help="Keep the trained SQLite database here, or reuse it if it exists."),
]


class Cost(NamedTuple):
    """A command's wall-clock time and peak memory."""

    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


@dataclass(frozen=True)
class Site:
    folder: Path
    """A temporary folder for the site's files."""
    url: str
    """The URL of its database."""

    def run(self, *arguments: object) -> Cost:
        """Run a `braid` command, and return its cost."""
        command = [sys.executable, "-m", "braid_cli", *map(str, arguments)]
        metered_command = [sys.executable, "-c", _METER_PROGRAM, *command]
        environment = os.environ | {"BRAID_DATABASE_URL": self.url}
        seconds, gigabytes = subprocess.check_output(metered_command, env=environment).split()
        return Cost(float(seconds), float(gigabytes))

    @contextmanager
    def serve(self, *arguments: str, **settings: str) -> Iterator[Server]:
        """Run `braid serve` with these arguments and settings, and yield the ready server."""
        with ExitStack() as running:
            server = running.enter_context(Server(self.url, *arguments, **settings))
            server.wait_until_ready(_TIMEOUT_SECONDS)
            yield server
            # A server prints its log as it stops, which is wanted only after a failure.
            with redirect_stdout(io.StringIO()):
                running.close()

    def prepare(self, fill: Callable[[Self], object], kept: Path | None) -> None:
        """Fill the site and train on it, or copy the SQLite database that was `kept` from that."""
        database = self.folder / "braid.db"
        if kept and kept.exists():
            _copy_database(kept, database)
            return

        fill(self)
        self.run("train")
        if kept:
            _copy_database(database, kept)

    def import_folder(self, folder: Path) -> None:
        """Import the files of items, users and events that a data set's folder has."""
        for kind in ("items", "users", "events"):
            if (path := folder / f"{kind}.csv.gz").exists():
                self.run("import", kind, path)

    def import_case(self, case: Case) -> None:
        """Import a case's training events, and all of its items, links and trust."""
        ids = [[item.id] for item in case.data.items if item.presence == "present"]
        self._import("items", ["id"], ids)
        for kind in ("items", "links", "trust"):
            path = case.data.folder / f"{kind}.csv.gz"
            if path.exists():
                self.run("import", kind, path)
        self.import_events(case, np.flatnonzero(~case.held_out))

    def import_events(self, case: Case, rows: Array) -> None:
        """Import the events that are at these positions in the case's data set."""
        data = case.data
        type_names = {event_type.key: name for name, event_type in EVENT_TYPES.items()}
        events = data.events[rows][["user", "item", "time", "type", "rating", "weight"]].tolist()

        header = ["user", "item", "type", "weight", "review", "rating", "timestamp"]
        lines = (
            [
                data.users[user],
                data.items[item].id,
                type_names[event_type],
                weight,
                data.reviews[row],
                "" if np.isnan(rating) else rating,
                time // SECOND if case.split == "time" else "",
            ]
            for row, (user, item, time, event_type, rating, weight) in zip(
                rows, events, strict=True
            )
        )
        self._import("events", header, lines)

    def import_simulated(self, size: Size) -> Cost:
        """Import a simulated site's items and events, and return the cost of the events."""
        write_site(self.folder, size)
        self.run("import", "items", self.folder / "items.csv")
        return self.run("import", "events", self.folder / "events.csv")

    def _import(self, kind: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
        path = self.folder / f"{kind}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(header)
            writer.writerows(rows)
        self.run("import", kind, path)


def _copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)


@contextmanager
def new_site(postgres: bool = False) -> Iterator[Site]:
    """Yield an empty site on SQLite or PostgreSQL, and remove it afterwards."""
    with tempfile.TemporaryDirectory(prefix="braid-benchmark-") as name:
        folder = Path(name)
        if postgres:
            with postgres_database() as url:
                yield Site(folder, url)
        else:
            yield Site(folder, f"sqlite:///{folder / 'braid.db'}")


def retrain(server: Server) -> float:
    """Run a training job, and return its seconds, which include the start of its process."""
    job = server.ended(server.post("/admin/retrain", {})["id"], _TIMEOUT_SECONDS)
    if job["status"] != "succeeded":
        raise RuntimeError(f"the training failed: {job['error']}")
    return (parse_time(job["finished"]) - parse_time(job["started"])) / SECOND
