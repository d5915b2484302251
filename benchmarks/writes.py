"""Durable writes and imports of simulated events. PostgreSQL needs BRAID_TEST_POSTGRES."""

import os
from collections.abc import Iterator
from statistics import median

import numpy as np

from benchmarks import results
from benchmarks.load import Request, load
from benchmarks.results import Row
from benchmarks.simulated import Size
from benchmarks.site import new_site

BATCH_SIZE = 1_000
BATCH_COUNT = 50
IMPORT_RUNS = 3


def _imports(database: str, size: Size) -> Row:
    durations = []
    for _ in range(IMPORT_RUNS):
        with new_site(postgres=database == "PostgreSQL") as site:
            durations.append(site.import_simulated(size).seconds)

    work = f"`braid import` of {size.events:,} simulated events, {database}"
    return Row(work, f"{size.events / median(durations):,.0f} events a second")


def _posts(database: str, size: Size, seconds: int) -> Iterator[Row]:
    """Measure events that are posted singly and in batches, to a site of this size."""
    random = np.random.default_rng(0)
    pairs = random.integers((size.users, size.items), size=(BATCH_COUNT * BATCH_SIZE, 2))
    events = [{"user": f"u{user}", "item": f"i{item}"} for user, item in pairs]
    singles = [Request("/events", event) for event in events]
    batches = [
        Request("/events", events[start : start + BATCH_SIZE])
        for start in range(0, len(events), BATCH_SIZE)
    ]

    with new_site(postgres=database == "PostgreSQL") as site:
        site.import_simulated(size)
        site.run("train", "--set", "iterations=2")  # Each write should reach a loaded model.
        with site.serve("--no-trainer") as server:
            singly = load(server.url, singles, server.key, seconds=seconds, connections=32)
            yield Row(f"`POST /events`, one each from 32 clients, {database}", str(singly))

            batched = load(server.url, batches, server.key, seconds=seconds, connections=4)
            work = f"`POST /events` in batches of {BATCH_SIZE:,} from 4 clients, {database}"
            yield Row(work, f"{BATCH_SIZE * batched.rate:,.0f} events a second")


def main(events: int = 1_000_000, seconds: int = 2) -> None:
    """Measure imports and durable writes, on SQLite and PostgreSQL."""
    databases = ["SQLite"]
    if os.environ.get("BRAID_TEST_POSTGRES"):
        databases.append("PostgreSQL")

    def rows() -> Iterator[Row]:
        for database in databases:
            yield _imports(database, Size.of(events))
            yield from _posts(database, Size.of(events // 10), seconds)

    results.report("writes", rows())
