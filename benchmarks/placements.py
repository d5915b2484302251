"""What a site pays for placements, tokens and counting, and what it saves with a page."""

from collections.abc import Iterator
from functools import partial
from urllib.parse import urlencode

from benchmarks import results
from benchmarks.load import Request, load
from benchmarks.results import Row
from benchmarks.simulated import Size
from benchmarks.site import new_site
from tests.servers import Server

USER_COUNT = 2_000
PLACEMENT = {"boost": ["price>70:2"], "cap": ["price:2"]}


def _placement_row(server: Server, users: list[str], seconds: int) -> Row:
    run = partial(load, server.url, key=server.key, seconds=seconds)
    server.client.put("/admin/placements/home", json=PLACEMENT).raise_for_status()
    tokens = {user: server.post("/tokens", {"user": user})["token"] for user in users}

    plain = run(Request(f"/recommend/{user}") for user in users)
    placed = run(Request(f"/recommend/{user}?placement=home", key=tokens[user]) for user in users)

    [counted] = server.get("/admin/stats", placement="home")["stats"]
    if not counted["users"]:
        raise RuntimeError("the placement's lists were not counted")
    work = "A list through a placement, with a boost, a cap, a token and counting"
    return Row(work, str(placed), f"the plain list: {plain}", placed.rate / plain.rate)


def _page_row(server: Server, users: list[str], item_count: int, seconds: int) -> Row:
    pages = []
    singles = []
    for position, user in enumerate(users):
        item = f"i{position % item_count}"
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

    whole = load(server.url, pages, server.key, seconds=seconds)
    apart = load(server.url, singles, server.key, seconds=seconds)
    rate_apart = apart.rate / len(rows)
    against = f"four requests: {rate_apart:,.0f} pages a second"
    return Row(
        "A page of four rows, one of each kind", str(whole), against, whole.rate / rate_apart
    )


def _rows(size: Size, seconds: int) -> Iterator[Row]:
    users = [f"u{number}" for number in range(min(USER_COUNT, size.users))]
    with new_site() as site:
        site.import_simulated(size)
        site.run("train")
        with site.serve("--no-trainer") as server:
            yield _placement_row(server, users, seconds)
            yield _page_row(server, users, size.items, seconds)


def main(events: int = 100_000, seconds: int = 2) -> None:
    """Measure a list through a placement against a plain one, and a page against four requests."""
    results.report("placements", _rows(Size.of(events), seconds))
