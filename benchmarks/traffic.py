"""Lists over HTTP while users click, against implicit behind FastAPI with no writes at all."""

import os
import random
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated

import typer
from llvmlite.binding import get_host_cpu_features

from benchmarks import results
from benchmarks.cases import Case, load_case
from benchmarks.load import Load, Request, load
from benchmarks.peers.serving import serve_implicit
from benchmarks.results import Row
from benchmarks.site import Site, new_site

REQUESTS_PER_CLICK = 10
REQUEST_COUNT = 100_000
PACKAGE_FOLDERS = ("braid", "cli", "migrations", "service", "trainer")

Run = Callable[[], Load]


def _requests_with_clicks(users: Sequence[str], items: Sequence[str]) -> Iterator[Request]:
    """Yield requests for random users' lists, with a click on a random item among every ten."""
    generator = random.Random(0)
    for number in range(REQUEST_COUNT):
        user = generator.choice(users)
        if number % REQUESTS_PER_CLICK == 0:
            yield Request("/events", {"user": user, "item": generator.choice(items)})
        else:
            yield Request(f"/recommend/{user}")


def _side_by_side(
    work: str, braid: Run, list_share: float, peers: Mapping[str, Run], rounds: int
) -> Row:
    """Compare Braid's lists a second with those of the peer's faster route.

    The servers take turns, so that a slow spell of the machine falls on both. `list_share` is
    the share of Braid's requests that ask for a list.
    """
    runs = {"braid": braid, **peers}
    for run in runs.values():
        run()  # This warms the server's caches.

    outcomes: dict[str, list[Load]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            outcomes[name].append(run())
    medians = {name: Load(*map(median, zip(*outcomes[name], strict=True))) for name in runs}

    lists = medians["braid"]._replace(rate=list_share * medians["braid"].rate)
    route = max(peers, key=lambda name: medians[name].rate)
    against = f"implicit with no writes, `{route}` route: {medians[route]}"
    return Row(work, str(lists), against, lists.rate / medians[route].rate)


def _rows(
    site: Site, peer_url: str, case: Case, label: str, seconds: int, rounds: int
) -> Iterator[Row]:
    active_rows = case.seen.getnnz(1).nonzero()[0].tolist()
    users = [case.data.users[row] for row in active_rows]
    items = [case.data.items[key].id for key in case.candidates]
    load_once = partial(load, seconds=seconds, runs=1)

    with site.serve() as server:
        peers = {
            route: partial(load_once, peer_url, [Request(f"/{route}/{row}") for row in active_rows])
            for route in ("def", "async")
        }

        lists = [Request(f"/recommend/{user}") for user in users]
        quiet = partial(load_once, server.url, lists, server.key)
        yield _side_by_side(f"Lists with no writes, {label}", quiet, 1, peers, rounds)

        mixed = list(_requests_with_clicks(users, items))
        busy = partial(load_once, server.url, mixed, server.key)
        work = f"Lists while one request in ten is a click, {label}"
        yield _side_by_side(work, busy, 1 - 1 / REQUESTS_PER_CLICK, peers, rounds)


def _prepare(site: Site, case: Case, kept: Path | None) -> None:
    """Give the site a trained model. Clicks never reach `kept`, so every run starts alike."""
    database = site.folder / "braid.db"
    if kept and kept.exists():
        _copy_database(kept, database)
        return

    site.import_case(case)
    site.run("train")
    if kept:
        _copy_database(database, kept)


def _copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)


def _use_checkout(checkout: Path) -> None:
    """Make every later `braid` command run the code in another checkout."""
    folders = [checkout.resolve() / name for name in PACKAGE_FOLDERS]
    if not all(folder.is_dir() for folder in folders):
        raise typer.BadParameter(f"{checkout} is not a checkout of Braid")
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, folders))


def _vector_instructions() -> str:
    features = get_host_cpu_features()
    if features.get("avx512f"):
        return "AVX-512"
    return "AVX2" if features.get("avx2") else "no AVX2"


def main(
    case: str = "citeulike-t",
    seconds: int = 2,
    rounds: int = 3,
    database: Annotated[
        Path | None,
        typer.Option(help="Keep the trained SQLite database here, or reuse it if it exists."),
    ] = None,
    checkout: Annotated[
        Path | None,
        typer.Option(help="Train and serve with this checkout. It needs its own --database."),
    ] = None,
) -> None:
    """Measure lists over HTTP while one request in ten is a click, and with no writes."""
    data = load_case(case)
    label = f"`{case}`, {_vector_instructions()}"

    # The peer starts first, because it must run the code in this checkout.
    with new_site() as site, serve_implicit(site.folder, data.seen) as peer_url:
        if checkout:
            _use_checkout(checkout)
            label += f", checkout `{checkout.resolve().name}`"
        _prepare(site, data, database)
        results.report("traffic", _rows(site, peer_url, data, label, seconds, rounds))
