"""How time and memory grow with the size of a simulated site."""

import time
from typing import NamedTuple

import psutil

from benchmarks import results
from benchmarks.load import Load, Request, load
from benchmarks.simulated import Size
from benchmarks.site import Site, new_site

EVENT_COUNTS = [1_000_000, 10_000_000]
MAX_USERS_REQUESTED = 50_000
HEADER = (
    "Simulated events",
    "Users",
    "Items",
    "Import",
    "First training",
    "Ready to serve",
    "Lists",
    "One worker",
    "Each further one",
)


class Serving(NamedTuple):
    seconds_to_start: float
    lists: Load
    gigabytes: float
    """The memory of all the server's processes, after they served those lists."""


def _gigabytes(pid: int) -> float:
    """Return the memory of a process and its descendants, counting a shared page only once."""
    root = psutil.Process(pid)
    processes = [root, *root.children(recursive=True)]
    return sum(process.memory_full_info().pss for process in processes) / 1e9


def _serve(site: Site, size: Size, workers: int) -> Serving:
    users = range(min(size.users, MAX_USERS_REQUESTED))
    requests = [Request(f"/recommend/u{user}").afresh() for user in users]
    start = time.perf_counter()
    with site.serve("--no-trainer", "--workers", str(workers)) as server:
        seconds_to_start = time.perf_counter() - start
        lists = load(server.url, requests, server.key)
        return Serving(seconds_to_start, lists, _gigabytes(server.process.pid))


def _measure(size: Size) -> list[str]:
    """Return the table's row for one size, and save it."""
    with new_site() as site:
        import_cost = site.import_simulated(size)
        training_cost = site.run("train")
        one_worker = _serve(site, size, 1)
        two_workers = _serve(site, size, 2)

    row = [
        f"{size.events:,}",
        f"{size.users:,}",
        f"{size.items:,}",
        str(import_cost),
        str(training_cost),
        f"{one_worker.seconds_to_start:.1f} s",
        str(one_worker.lists),
        f"{one_worker.gigabytes:.2f} GB",
        f"{two_workers.gigabytes - one_worker.gigabytes:.2f} GB",
    ]
    results.save("scale", str(size.events), dict(zip(HEADER, row, strict=True)))
    return row


def main(events: list[int] = EVENT_COUNTS) -> None:
    """Measure import, training and serving at 1 and 10 million simulated events, once each."""
    results.print_table(HEADER, (_measure(Size.of(count)) for count in events))
