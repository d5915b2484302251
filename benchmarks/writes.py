"""Durable writes and imports of simulated events. PostgreSQL needs BRAID_TEST_POSTGRES."""

import io
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from statistics import median

import numpy as np

from benchmarks import results
from benchmarks.load import Request, load
from benchmarks.results import Row
from benchmarks.simulated import START, Size, write_site
from benchmarks.site import new_site
from braid.store import Store
from tests.servers import Server, eventually

BATCH_SIZE = 1_000
BATCH_COUNT = 50
IMPORT_RUNS = 3
CLICKS_PER_SECOND = 20
MAX_OPEN_CLICKS = 16
QUIET_SECONDS = 30
AFTERMATH_SECONDS = 1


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


def _waits(database: str, size: Size) -> Iterator[Row]:
    """Measure single writes to a site a tenth of this size, beside an import and then a scrub."""
    served = Size.of(size.events // 10)
    with new_site(postgres=database == "PostgreSQL") as site:
        site.import_simulated(served)
        site.run("train", "--set", "iterations=2")
        write_site(site.folder, size)
        with (site.folder / "events.csv").open("a") as file:
            file.write(f"last,last,,{START}\n")

        def import_and_load() -> None:
            site.run("import", "events", site.folder / "events.csv")
            eventually(lambda: server.client.get("/items/last").is_success)
            time.sleep(AFTERMATH_SECONDS)

        def erase_and_publish() -> None:
            server.delete("/users/last")
            with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
                pool.submit(_publish, site.url).result()

        works = {f"an import of {size.events:,} events and its loading": import_and_load}
        if database == "SQLite":
            works["the first publication after an erasure"] = erase_and_publish

        with site.serve("--no-trainer") as server:
            quiet = _click_latencies(server, served, lambda: time.sleep(QUIET_SECONDS))
            for name, work in works.items():
                busy = _click_latencies(server, served, work)
                yield Row(
                    f"`POST /events` during {name}, {database}",
                    _describe(busy),
                    f"quiet: {_describe(quiet)}",
                )


def _click_latencies(server: Server, size: Size, work: Callable[[], None]) -> list[float]:
    """Return the seconds that each of a steady stream of clicks takes while `work` runs.

    A click is followed by that user's list, so that its answer waits for the service's memory.
    Clicks are sent when they are due, whether or not earlier ones have been answered.
    """

    def click(user: str, item: str, due: float) -> float:
        server.post("/events", {"user": user, "item": item})
        seconds = time.perf_counter() - due
        server.get(f"/recommend/{user}")
        return seconds

    random = np.random.default_rng(0)
    clicks = []
    with ThreadPoolExecutor(MAX_OPEN_CLICKS + 1) as pool:
        running = pool.submit(work)
        while not running.done():
            time.sleep(1 / CLICKS_PER_SECOND)
            user, item = random.integers((size.users, size.items))
            clicks.append(pool.submit(click, f"u{user}", f"i{item}", time.perf_counter()))
        running.result()
    return [one.result() for one in clicks]


def _describe(latencies: list[float]) -> str:
    p50, p99, longest = 1_000 * np.percentile(latencies, [50, 99, 100])
    return f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, at most {longest:,.0f} ms, of {len(latencies):,}"


def _publish(url: str) -> None:
    """Publish a snapshot that stays inactive, which has the database scrubbed as any does."""
    with Store(url) as store:
        number = store.poll().number
        store.snapshots.publish(
            io.BytesIO(b"-"), model="none", change_number=number, report={}, rejection="unused"
        )


def main(events: int = 1_000_000, seconds: int = 2) -> None:
    """Measure imports and durable writes, on SQLite and PostgreSQL."""
    databases = ["SQLite"]
    if os.environ.get("BRAID_TEST_POSTGRES"):
        databases.append("PostgreSQL")

    def rows() -> Iterator[Row]:
        for database in databases:
            yield _imports(database, Size.of(events))
            yield from _posts(database, Size.of(events // 10), seconds)
            yield from _waits(database, Size.of(events))

    results.report("writes", rows())
