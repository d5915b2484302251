"""What a site pays for placements, tokens and counting, and what it saves with a page."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from benchmarks import results
from benchmarks.load import Load, Request, in_turns, load, load_with_clicks
from benchmarks.results import Row
from benchmarks.simulated import Size
from benchmarks.site import KeptDatabase, new_site
from tests.servers import Server

REQUEST_COUNT = 20_000
USER_COUNT = 2_000
PLACEMENT = {"boost": ["price>70:2"], "cap": ["price:2"]}


Loader = Callable[[list[Request]], Load]


def _placement_row(server: Server, asking: list[str], run: Loader, traffic: str) -> Row:
    server.client.put("/admin/placements/home", json=PLACEMENT).raise_for_status()
    tokens = {user: server.post("/tokens", {"user": user})["token"] for user in set(asking)}
    plain = [Request(f"/recommend/{user}") for user in asking]
    placed = [Request(f"/recommend/{user}?placement=home", key=tokens[user]) for user in asking]
    with_rules, without = in_turns({"a": partial(run, placed), "b": partial(run, plain)}).values()

    [counted] = server.get("/admin/stats", placement="home")["stats"]
    if not counted["users"]:
        raise RuntimeError("the placement's lists were not counted")
    work = f"A list through a placement, with a boost, a cap, a token and counting, {traffic}"
    return Row(work, str(with_rules), f"the plain list: {without}", with_rules.rate / without.rate)


def _page_row(asking: list[str], items: list[str], run: Loader, traffic: str) -> Row:
    pages = []
    singles = []
    for user in asking:
        item = random.Random(user).choice(items)
        rows = [
            {},
            {"kind": "similar", "item": item},
            {"kind": "together", "item": item},
            {"kind": "trending"},
        ]
        pages.append(Request("/page", {"user": user, "rows": rows}))

        for_user = urlencode({"user": user})
        singles += [
            Request(f"/recommend/{user}"),
            Request(f"/similar/{item}?{for_user}"),
            Request(f"/together?item={item}&{for_user}"),
            Request(f"/trending?{for_user}"),
        ]

    whole, apart = in_turns({"a": partial(run, pages), "b": partial(run, singles)}).values()
    rate_apart = apart.rate / len(rows)
    work = f"A page of four rows, one of each kind, {traffic}"
    against = f"four requests: {rate_apart:,.0f} pages a second"
    return Row(work, str(whole), against, whole.rate / rate_apart)


def _rows(size: Size, seconds: int, kept: Path | None) -> Iterator[Row]:
    users = [f"u{number}" for number in range(min(USER_COUNT, size.users))]
    items = [f"i{number}" for number in range(size.items)]
    asking = random.Random(0).choices(users, k=REQUEST_COUNT)

    with new_site() as site:
        site.prepare(lambda empty: empty.import_simulated(size), kept)
        with site.serve("--no-trainer") as server:
            quiet = partial(load, server.url, key=server.key, seconds=seconds, runs=1)
            busy = partial(
                load_with_clicks,
                server.url,
                key=server.key,
                users=users,
                items=items,
                seconds=seconds,
            )
            for run, traffic in ((quiet, "no writes"), (busy, "one request in ten a click")):
                yield _placement_row(server, asking, run, traffic)
                yield _page_row(asking, items, run, traffic)


def main(events: int = 100_000, seconds: int = 2, database: KeptDatabase = None) -> None:
    """Measure a list through a placement against a plain one, and a page against four requests."""
    results.report("placements", _rows(Size.of(events), seconds, database))
