"""Lists over HTTP while users click, against implicit behind FastAPI with no writes at all."""

import os
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from llvmlite.binding import get_host_cpu_features

from benchmarks import results
from benchmarks.cases import Case, load_case
from benchmarks.load import Load, Request, in_turns, load, load_with_clicks, warm
from benchmarks.peers.serving import serve_implicit
from benchmarks.results import Row
from benchmarks.site import KeptDatabase, new_site
from braid.limits import MAX_BATCH_SIZE
from tests.servers import Server

REQUEST_COUNT = 100_000
NEW_ITEM_COUNT = 50_000
PACKAGE_FOLDERS = ("braid", "cli", "migrations", "service", "trainer")

Run = Callable[[], Load]


def _against_peer(work: str, braid: Run, peers: Mapping[str, Run], rounds: int) -> Row:
    """Compare Braid's lists a second with those of the peer's faster route."""
    medians = in_turns({"braid": braid, **peers}, rounds)
    route = max(peers, key=lambda name: medians[name].rate)
    against = f"implicit with no writes, `{route}` route: {medians[route]}"
    return Row(work, str(medians["braid"]), against, medians["braid"].rate / medians[route].rate)


def _add_new_items(server: Server, case: Case) -> None:
    """Post simulated items, each of which has an old one's tags and two thirds of its words."""
    generator = random.Random(0)
    described = [item for item in case.data.items if item.title or item.text]
    records = []
    for number, old in enumerate(generator.choices(described, k=NEW_ITEM_COUNT)):
        words = f"{old.title or ''} {old.text or ''}".split()
        text = " ".join(generator.sample(words, 2 * len(words) // 3))
        records.append({"id": f"new-{number}", "text": text, "tags": list(old.tags)})
    for start in range(0, len(records), MAX_BATCH_SIZE // 2):
        server.post("/items", records[start : start + MAX_BATCH_SIZE // 2])


def _rows(name: str, seconds: int, rounds: int, kept: Path, checkout: Path | None) -> Iterator[Row]:
    case = load_case(name)
    label = f"`{name}`, {_vector_instructions()}"
    active_rows = case.seen.getnnz(1).nonzero()[0].tolist()
    users = [case.data.users[row] for row in active_rows]
    items = [case.data.items[key].id for key in case.candidates]

    lists = _random_lists(users)
    unkept = [request.afresh() for request in lists]
    load_once = partial(load, seconds=seconds, runs=1)

    # The peer starts first, because it must run the code in this checkout.
    with new_site() as site, new_site() as twin, serve_implicit(site.folder, case.seen) as peer_url:
        if checkout:
            _use_checkout(checkout)
            label += f", checkout `{checkout.resolve().name}`"
        for each in (site, twin):
            each.prepare(lambda empty: empty.import_case(case), kept)
        peers = {
            route: partial(load_once, peer_url, [Request(f"/{route}/{row}") for row in active_rows])
            for route in ("def", "async")
        }

        with site.serve() as server, twin.serve() as grown:
            everyone = [Request(f"/recommend/{user}") for user in users]
            warm(server.url, everyone, server.key)
            afresh = partial(load_once, server.url, unkept, server.key)
            work = f"Lists with no writes, each made afresh, {label}"
            yield _against_peer(work, afresh, peers, rounds)

            quiet = partial(load_once, server.url, lists, server.key)
            yield _against_peer(f"Lists with no writes, {label}", quiet, peers, rounds)

            _add_new_items(grown, case)
            warm(grown.url, everyone, grown.key)
            among_new = partial(load_once, grown.url, unkept, grown.key)
            after, before = in_turns({"after": among_new, "before": afresh}, rounds).values()
            work = f"Lists made afresh after {NEW_ITEM_COUNT:,} new items, {label}"
            yield Row(work, str(after), f"without them: {before}", after.rate / before.rate)

            busy = partial(load_with_clicks, server.url, lists, server.key, users, items, seconds)
            work = f"Lists while one request in ten is a click, {label}"
            yield _against_peer(work, busy, peers, rounds)


def _random_lists(users: Sequence[str]) -> list[Request]:
    asking = random.Random(0).choices(users, k=REQUEST_COUNT)
    return [Request(f"/recommend/{user}") for user in asking]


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
    database: KeptDatabase = None,
    checkout: Annotated[
        Path | None,
        typer.Option(help="Train and serve with this checkout. It needs its own --database."),
    ] = None,
) -> None:
    """Measure lists over HTTP with no writes, while users click, and after many new items."""
    with TemporaryDirectory() as folder:
        kept = database or Path(folder, "trained.db")
        results.report("traffic", _rows(case, seconds, rounds, kept, checkout))
