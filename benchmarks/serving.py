"""Reads over HTTP: one worker with keys on, against implicit behind FastAPI."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import median

from benchmarks import results
from benchmarks.cases import load_case
from benchmarks.load import Load, Request, load
from benchmarks.peers.serving import serve_implicit
from benchmarks.results import Row
from benchmarks.site import new_site
from tests.servers import Server

WRITES_A_SECOND = 50


def against_implicit(
    label: str, server: Server, peer: str, users: dict[int, str], seconds: int
) -> Iterator[Row]:
    """`users` has the id for each of the peer's rows."""
    requests = [Request(f"/recommend/{user}") for user in users.values()]
    ours = partial(load, server.url, requests, server.key, seconds=seconds)
    fastest = ours()
    for route in ("def", "async"):
        theirs = partial(load, peer, [Request(f"/{route}/{row}") for row in users], seconds=seconds)
        most, work = theirs(), f"`GET /recommend`, {label}"
        name = f"implicit, `{route}` route"
        yield Row(
            f"{work}, against `{route}`", str(fastest), f"{name}: {most}", fastest.rate / most.rate
        )
        mine, other = ours(rate=most.rate / 2), theirs(rate=most.rate / 2)
        yield Row(
            f"{work}: p99 at half of `{route}`'s rate",
            str(mine),
            f"{name}: {other}",
            other.p99 / mine.p99,
        )


def _options(
    server: Server, users: Sequence[str], items: Sequence[str], seconds: int
) -> Iterator[Row]:
    run = partial(load, server.url, key=server.key, seconds=seconds)
    plain = run(Request(f"/recommend/{user}") for user in users)
    kinds = {
        "A filter that half the items pass": ("/recommend/{}?where=price<50", users),
        "A filter that 1% pass": ("/recommend/{}?where=price<2&tag=even", users),
        "With explanations": ("/recommend/{}?explain=true", users),
        "Similar items": ("/similar/{}", items),
    }
    for work, (path, ids) in kinds.items():
        found = run(Request(path.format(id_)) for id_ in ids)
        yield Row(work, str(found), f"the plain list: {plain}", found.rate / plain.rate)

    # One request at a time, less what the client and the connection cost.
    def milliseconds(path: str) -> float:
        start = time.perf_counter()
        server.client.get(path).raise_for_status()
        return 1000 * (time.perf_counter() - start)

    clicked, again = [], []
    for user, item in zip(users[:300], items, strict=False):
        server.post("/events", {"user": user, "item": item})
        clicked.append(milliseconds(f"/recommend/{user}"))
        again.append(milliseconds(f"/recommend/{user}"))
    usual = 1000 / plain.rate
    fresh = usual + median(clicked) - median(again)
    yield Row(
        "A user who just clicked",
        f"{fresh:.2f} ms",
        f"the plain list: {usual:.2f} ms",
        usual / fresh,
    )


@contextmanager
def _meanwhile(work: Callable[[int], object], pause: float) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        for turn in itertools.count():
            work(turn)
            if stop.wait(pause):
                return

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        running.result()


def _disturbed(
    server: Server, users: Sequence[str], items: Sequence[str], seconds: int
) -> Iterator[Row]:
    requests = [Request(f"/recommend/{user}") for user in users]
    run = partial(load, server.url, requests, server.key, seconds=seconds)
    rate = run(runs=1).rate / 4
    quiet = run(rate=rate)

    def row(work: str, found: Load) -> Row:
        return Row(f"p99 {work}", str(found), f"quiet: {quiet}", quiet.p99 / found.p99)

    def write(turn: int) -> None:
        server.post(
            "/events", {"user": users[turn % len(users)], "item": items[-turn % len(items)]}
        )

    job = server.post("/admin/retrain", {"settings": {"seed": 1}})["id"]  # so it searches afresh
    yield row("while training", run(rate=rate))
    snapshots = [server.ended(job)["snapshot"] - 1, server.ended(job)["snapshot"]]
    with _meanwhile(write, 1 / WRITES_A_SECOND):
        yield row(f"with up to {WRITES_A_SECOND} writes a second", run(rate=rate))
        with _meanwhile(
            lambda turn: server.post(f"/admin/snapshots/{snapshots[turn % 2]}/activate"), seconds
        ):
            yield row(f"with those and a swap every {seconds} s", run(rate=rate))


def _rows(name: str, seconds: int) -> Iterator[Row]:
    case = load_case(name)
    by_row = {row: case.data.users[row] for row in case.seen.getnnz(1).nonzero()[0].tolist()}
    users, items = list(by_row.values()), [case.data.items[key].id for key in case.candidates]
    with new_site() as site:
        site.import_case(case)
        site.run("train")
        with site.serve() as server, serve_implicit(site.folder, case.seen) as peer:
            yield from against_implicit(f"`{name}`", server, peer, by_row, seconds)
            pairs = zip(users, itertools.cycle(items))
            requests = [Request(f"/predict?user={user}&item={item}") for user, item in pairs]
            ours = load(server.url, requests, server.key, seconds=seconds)
            empty = load(peer, [Request("/empty")], seconds=seconds)
            yield Row(
                "`GET /predict`", str(ours), f"an empty route: {empty}", ours.rate / empty.rate
            )
            labels = [
                {
                    "id": item,
                    "tags": ["odd" if at % 2 else "even"],
                    "attributes": {"price": at % 100},
                }
                for at, item in enumerate(items)
            ]
            server.post("/items", labels)
            server.retrain()
            yield from _options(server, users, items, seconds)
            yield from _disturbed(server, users, items, seconds)


def main(case: str = "citeulike-t", seconds: int = 2) -> None:
    """Reads over HTTP against implicit; with list options; during writes, swaps and training."""
    results.report("serving", _rows(case, seconds))
