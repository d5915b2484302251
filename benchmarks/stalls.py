"""How long each kind of request keeps all others waiting, on a large simulated site."""

import http.client
import multiprocessing
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path
from statistics import median

from benchmarks import results
from benchmarks.load import Request, load
from benchmarks.results import Row
from benchmarks.routes import Call, reads, send, writes
from benchmarks.simulated import START, Size
from benchmarks.site import KeptDatabase, new_site
from braid.limits import MAX_BATCH_SIZE
from tests.servers import Server

ROUNDS = 3
SHOWN_ROWS = 14
HEAVY_USER_EVENTS = 100_000
_PROBE_PAUSE_SECONDS = 0.0005
_SETTLING_SECONDS = 0.15  # A worker follows a write within this time.


def _probe(address: str, longest: Synchronized) -> None:
    """Keep asking a route that does nothing, and raise `longest` to the longest wait."""
    connection = http.client.HTTPConnection(address)
    while True:
        start = time.perf_counter()
        connection.request("GET", "/health/live")
        connection.getresponse().read()
        longest.value = max(longest.value, time.perf_counter() - start)
        time.sleep(_PROBE_PAUSE_SECONDS)


def _add_heavy_user(server: Server, size: Size) -> None:
    events = [
        {"user": "heavy", "item": f"i{number % size.items}", "timestamp": START + number}
        for number in range(HEAVY_USER_EVENTS)
    ]
    for start in range(0, len(events), MAX_BATCH_SIZE):
        server.post("/events", events[start : start + MAX_BATCH_SIZE])


def _heavy_calls(round_number: int) -> Iterator[Call]:
    item = f"i{round_number}"
    yield Call("GET /audience?n=1000", f"/audience/{item}?n=1000")
    yield Call("GET /recommend?n=1000&explain=true", f"/recommend/u{round_number}?n=1000&explain=1")

    click = {"user": "heavy", "item": item}
    yield Call("POST /events, of a user with 100,000", "/events", click)
    yield Call("GET /recommend, for that user", "/recommend/heavy")
    with_history = {"user": "heavy", "history": [{"item": item}]}
    yield Call("POST /recommend, for that user with a history", "/recommend", with_history)

    for count in (100, 1_000):
        batch = [{"user": f"u{number}", "item": item} for number in range(count)]
        yield Call(f"POST /events, {count:,} at once", "/events", batch)


def _rows(size: Size, kept: Path | None) -> Iterator[Row]:
    with new_site() as site:
        site.prepare(lambda empty: empty.import_simulated(size), kept)
        with site.serve("--no-trainer") as server:
            users = range(min(size.users, 50_000))
            lists = [Request(f"/recommend/u{user}").afresh() for user in users]
            list_ms = 1000 / load(server.url, lists, server.key).rate
            _add_heavy_user(server, size)

            longest = multiprocessing.Value("d")
            address = server.url.removeprefix("http://")
            probe = multiprocessing.Process(target=_probe, args=(address, longest), daemon=True)
            probe.start()

            waits = defaultdict(list)
            for number in range(ROUNDS):
                for call in chain(reads(number, size), writes(number), _heavy_calls(number)):
                    longest.value = 0
                    send(server, call)
                    time.sleep(_SETTLING_SECONDS)
                    waits[call.label].append(1000 * longest.value)
            probe.terminate()

    for label in sorted(waits, key=lambda label: -median(waits[label]))[:SHOWN_ROWS]:
        wait_ms = median(waits[label])
        yield Row(f"`{label}`", f"{wait_ms:.0f} ms", f"{wait_ms / list_ms:.0f} plain lists")


def main(events: int = 10_000_000, database: KeptDatabase = None) -> None:
    """Measure the longest waits that requests of each kind cause for all others."""
    results.report("stalls", _rows(Size.of(events), database))
