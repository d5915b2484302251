"""Reads over HTTP, from one worker that checks API keys, against implicit behind FastAPI."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import median

from benchmarks import results
from benchmarks.cases import load_case
from benchmarks.load import Request, load
from benchmarks.peers.serving import serve_implicit
from benchmarks.results import Row
from benchmarks.site import new_site
from benchmarks.timing import Stopwatch
from tests.servers import Server

WRITES_PER_SECOND = 50
CLICKING_USERS = 300


def against_implicit(
    label: str, server: Server, peer_url: str, user_ids: dict[int, str], seconds: int
) -> Iterator[Row]:
    """Compare throughput, and latency at an equal rate, with each of the peer's two routes.

    `user_ids` maps each user's row in the peer's matrix to their id in Braid.
    """
    work = f"`GET /recommend`, made afresh, {label}"
    requests = [Request(f"/recommend/{user}").afresh() for user in user_ids.values()]
    load_braid = partial(load, server.url, requests, server.key, seconds=seconds)
    braid_peak = load_braid()

    for route in ("def", "async"):
        peer_name = f"implicit, `{route}` route"
        peer_requests = [Request(f"/{route}/{row}") for row in user_ids]
        load_peer = partial(load, peer_url, peer_requests, seconds=seconds)
        peer_peak = load_peer()
        yield Row(
            work=f"{work}, against `{route}`",
            braid=str(braid_peak),
            against=f"{peer_name}: {peer_peak}",
            ratio=braid_peak.rate / peer_peak.rate,
        )

        braid_paced = load_braid(rate=peer_peak.rate / 2)
        peer_paced = load_peer(rate=peer_peak.rate / 2)
        yield Row(
            work=f"{work}: p99 at half of `{route}`'s rate",
            braid=str(braid_paced),
            against=f"{peer_name}: {peer_paced}",
            ratio=peer_paced.p99 / braid_paced.p99,
        )


def _predictions(
    server: Server, peer_url: str, users: Sequence[str], items: Sequence[str], seconds: int
) -> Row:
    """Compare the throughput of predictions with that of a FastAPI route that does nothing."""
    pairs = zip(users, itertools.cycle(items))
    requests = [Request(f"/predict?user={user}&item={item}") for user, item in pairs]
    predict = load(server.url, requests, server.key, seconds=seconds)
    empty = load(peer_url, [Request("/empty")], seconds=seconds)
    return Row(
        "`GET /predict`", str(predict), f"an empty route: {empty}", predict.rate / empty.rate
    )


def _add_filterable_fields(server: Server, items: Sequence[str]) -> None:
    """Give each item a tag, "odd" or "even", and a price from 0 to 99."""
    updates = [
        {
            "id": item,
            "tags": ["odd" if number % 2 else "even"],
            "attributes": {"price": number % 100},
        }
        for number, item in enumerate(items)
    ]
    server.post("/items", updates)


def _kinds_of_list(
    server: Server, users: Sequence[str], items: Sequence[str], seconds: int
) -> Iterator[Row]:
    """Compare other kinds of list with the plain personal one."""
    load_server = partial(load, server.url, key=server.key, seconds=seconds)
    plain = load_server(Request(f"/recommend/{user}").afresh() for user in users)
    kinds = {
        "A filter that half the items pass": ("/recommend/{}?where=price<50", users),
        "A filter that 1% pass": ("/recommend/{}?where=price<2&tag=even", users),
        "With explanations": ("/recommend/{}?explain=true", users),
        "Similar items": ("/similar/{}", items),
    }
    for work, (path, ids) in kinds.items():
        outcome = load_server(Request(path.format(id_)).afresh() for id_ in ids)
        yield Row(work, str(outcome), f"the plain list: {plain}", outcome.rate / plain.rate)

    plain_ms = 1000 / plain.rate
    clicked_ms = plain_ms + _extra_ms_after_a_click(server, users, items)
    yield Row(
        work="A user who just clicked",
        braid=f"{clicked_ms:.2f} ms",
        against=f"the plain list: {plain_ms:.2f} ms",
        ratio=plain_ms / clicked_ms,
    )


def _extra_ms_after_a_click(server: Server, users: Sequence[str], items: Sequence[str]) -> float:
    """Return how much longer a user's first list after a click takes than their second.

    The difference leaves out what the client and the connection cost.
    """

    def list_ms(user: str) -> float:
        with Stopwatch() as watch:
            server.client.get(Request(f"/recommend/{user}").afresh().path).raise_for_status()
        return 1000 * watch.seconds

    first_lists = []
    second_lists = []
    for user, item in zip(users[:CLICKING_USERS], items, strict=False):
        server.post("/events", {"user": user, "item": item})
        first_lists.append(list_ms(user))
        second_lists.append(list_ms(user))
    return median(first_lists) - median(second_lists)


@contextmanager
def _repeating(work: Callable[[int], object], pause: float) -> Iterator[None]:
    """Call `work(0)`, `work(1)` and so on in another thread, for as long as the block runs."""
    stop = threading.Event()

    def repeat() -> None:
        for number in itertools.count():
            work(number)
            if stop.wait(pause):
                return

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        running.result()


def _during_other_work(
    server: Server, users: Sequence[str], items: Sequence[str], seconds: int
) -> Iterator[Row]:
    """Compare latency at a quarter of the peak rate, with and without other work going on."""
    requests = [Request(f"/recommend/{user}").afresh() for user in users]
    load_server = partial(load, server.url, requests, server.key, seconds=seconds)
    rate = load_server(runs=1).rate / 4
    quiet = load_server(rate=rate)

    def measure(condition: str) -> Row:
        busy = load_server(rate=rate)
        return Row(f"p99 {condition}", str(busy), f"quiet: {quiet}", quiet.p99 / busy.p99)

    # With a new seed, the training tunes afresh and so lasts for the whole measurement.
    job = server.post("/admin/retrain", {"settings": {"seed": 1}})["id"]
    yield measure("while training")
    newest = server.ended(job)["snapshot"]
    snapshots = [newest - 1, newest]

    def write(number: int) -> None:
        event = {"user": users[number % len(users)], "item": items[-number % len(items)]}
        server.post("/events", event)

    def swap_snapshots(number: int) -> None:
        server.post(f"/admin/snapshots/{snapshots[number % 2]}/activate")

    with _repeating(write, pause=1 / WRITES_PER_SECOND):
        yield measure(f"with up to {WRITES_PER_SECOND} writes a second")
        with _repeating(swap_snapshots, pause=seconds):
            yield measure(f"with those and a swap every {seconds} s")


def _rows(name: str, seconds: int) -> Iterator[Row]:
    case = load_case(name)
    active_rows = case.seen.getnnz(1).nonzero()[0].tolist()
    user_ids = {row: case.data.users[row] for row in active_rows}
    users = list(user_ids.values())
    items = [case.data.items[key].id for key in case.candidates]

    with new_site() as site:
        site.import_case(case)
        site.run("train")
        with site.serve() as server, serve_implicit(site.folder, case.seen) as peer_url:
            yield from against_implicit(f"`{name}`", server, peer_url, user_ids, seconds)
            yield _predictions(server, peer_url, users, items, seconds)

            _add_filterable_fields(server, items)
            server.retrain()
            yield from _kinds_of_list(server, users, items, seconds)
            yield from _during_other_work(server, users, items, seconds)


def main(case: str = "citeulike-t", seconds: int = 2) -> None:
    """Measure reads over HTTP: against implicit, with list options, and during other work."""
    results.report("serving", _rows(case, seconds))
