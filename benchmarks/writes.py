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

BATCH = 1_000


def _rows(database: str, size: Size, seconds: int) -> Iterator[Row]:
    postgres, times = database == "PostgreSQL", []
    for _ in range(3):
        with new_site(postgres) as site:
            times.append(site.import_simulated(size).seconds)
    work = f"`braid import` of {size.events:,} simulated events, {database}"
    yield Row(work, f"{size.events / median(times):,.0f} events a second")

    small = Size.of(size.events // 10)
    pairs = np.random.default_rng(0).integers((small.users, small.items), size=(50 * BATCH, 2))
    events = [{"user": f"u{user}", "item": f"i{item}"} for user, item in pairs]
    batches = [Request("/events", events[at : at + BATCH]) for at in range(0, len(events), BATCH)]
    singles = [Request("/events", event) for event in events]
    with new_site(postgres) as site:
        site.import_simulated(small)
        site.run("train", "--set", "iterations=2")  # so that each write reaches a live model
        with site.serve("--no-trainer") as server:
            one = load(server.url, singles, server.key, seconds=seconds, connections=32)
            yield Row(f"`POST /events`, one each from 32 clients, {database}", str(one))
            many = load(server.url, batches, server.key, seconds=seconds, connections=4)
            work = f"`POST /events` in batches of {BATCH:,} from 4 clients, {database}"
            yield Row(work, f"{BATCH * many.rate:,.0f} events a second")


def main(events: int = 1_000_000, seconds: int = 2) -> None:
    """Imports and durable writes, on SQLite and PostgreSQL."""
    databases = ["SQLite", *(["PostgreSQL"] if os.environ.get("BRAID_TEST_POSTGRES") else [])]
    results.report(
        "writes", (row for one in databases for row in _rows(one, Size.of(events), seconds))
    )
