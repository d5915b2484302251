"""The time of every route and command, on a small and a large simulated site."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from benchmarks import results
from benchmarks.simulated import Size
from benchmarks.site import Site, new_site
from benchmarks.timing import Stopwatch
from tests.servers import Server

ROUNDS = 9
EVENT_COUNTS = [20_000, 500_000]
QUICK_COMMANDS = ("--help", "migrate", "key", "event-types", "snapshots", "snapshots activate 2")


class Call(NamedTuple):
    label: str
    """The call's name in the table, whose first word is the HTTP method."""
    path: str
    body: object = None


def reads(round_number: int, size: Size) -> Iterator[Call]:
    user = f"u{round_number}"
    item = f"i{round_number}"
    many_items = [f"i{number % size.items}" for number in range(10_000)]

    for path in ("/health/live", "/health/ready", "/metrics", "/", "/docs", "/openapi.json"):
        yield Call(f"GET {path}", path)

    yield Call("GET /predict", f"/predict?user={user}&item={item}")
    pairs = [{"user": f"u{number // 100}", "item": id_} for number, id_ in enumerate(many_items)]
    yield Call("POST /predict, 10,000 pairs", "/predict", {"pairs": pairs})

    for options in ("n=10", "n=1000", "diversity=0.5", "explain=true", "where=price<2"):
        yield Call(f"GET /recommend?{options}", f"/recommend/{user}?{options}")
    history = [{"item": id_} for id_ in many_items[round_number : round_number + 20]]
    yield Call("POST /recommend, a history of 20", "/recommend", {"history": history})
    with_candidates = {"user": user, "candidates": many_items}
    yield Call("POST /recommend, 10,000 candidates", "/recommend", with_candidates)

    for route in ("similar", "audience", "items"):
        yield Call(f"GET /{route}/{{item}}", f"/{route}/{item}")
    for route in ("similar", "audience"):
        yield Call(f"POST /{route}, a draft", f"/{route}", {"item": {"tags": ["subject1"]}})
    yield Call("GET /together", f"/together?item={item}")
    yield Call("GET /trending", "/trending")
    yield Call("GET /trending?window=", f"/trending?window={7 + round_number}d")
    rows = [{}, {"kind": "similar", "item": item}, {"kind": "together", "item": item}]
    yield Call("POST /page, 4 rows", "/page", {"user": user, "rows": [*rows, {"kind": "trending"}]})
    yield Call("POST /tokens", "/tokens", {"user": user})

    yield Call("GET /users/{user}", f"/users/{user}")
    for route in ("items", "users"):
        yield Call(f"GET /{route}?n=1000", f"/{route}?n=1000")
    for route in ("items", "users", "tags"):
        yield Call(f"GET /{route}?q=", f"/{route}?q=nowhere")


def writes(round_number: int) -> Iterator[Call]:
    """Yield calls that add a record of each kind, and then remove them all again."""
    user = f"u{round_number}"
    item = f"i{round_number}"
    other_item = f"i{round_number + 1}"
    new = f"new{round_number}"  # This is the id of both a new item and a new user.
    alias = f"{new}a"

    yield Call("POST /items", "/items", {"id": new, "text": "some words", "tags": ["subject1"]})
    yield Call("POST /events", "/events", [{"user": id_, "item": item} for id_ in (new, alias)])
    yield Call("POST /users", "/users", {"id": new, "attributes": {"country": "de"}})
    yield Call("POST /links", "/links", {"item": item, "related": other_item})
    yield Call("POST /trust", "/trust", {"user": new, "trusts": user})
    yield Call("POST /users/{user}/merge", f"/users/{new}/merge", {"from": alias})

    yield Call("DELETE /links", f"/links?item={item}&related={other_item}")
    yield Call("DELETE /trust", f"/trust?user={new}&trusts={user}")
    yield Call("DELETE /events", f"/events?user={new}&item={item}")
    yield Call("DELETE /items/{item}", f"/items/{new}")
    yield Call("DELETE /users/{user}", f"/users/{new}")


def _admin_calls(round_number: int) -> Iterator[Call]:
    placement = "/admin/placements/home"
    yield Call("PUT /admin/placements/{name}", placement, {"cap": ["price:2"]})
    yield Call("GET /recommend?placement=", f"/recommend/u{round_number}?placement=home")
    yield Call("GET /admin/placements", "/admin/placements")
    yield Call("GET /admin/stats", "/admin/stats")
    yield Call("DELETE /admin/placements/{name}", placement)
    yield Call("GET /braid.js", "/braid.js")
    yield Call("GET /topics", "/topics?model=ctr")

    job = round_number + 1
    yield Call("POST /admin/retrain", "/admin/retrain")
    yield Call("GET /admin/jobs/{id}", f"/admin/jobs/{job}")
    yield Call("DELETE /admin/jobs/{id}", f"/admin/jobs/{job}")

    for route in ("overview", "jobs", "snapshots", "event-types"):
        yield Call(f"GET /admin/{route}", f"/admin/{route}")
    yield Call("PUT /admin/event-types", "/admin/event-types", {f"new{round_number}": 1})

    snapshot = 1 + round_number % 2
    yield Call("POST /admin/snapshots/{id}/activate", f"/admin/snapshots/{snapshot}/activate")


def send(server: Server, call: Call) -> float:
    """Make a call, and return its seconds."""
    request = server.client.build_request(call.label.split()[0], call.path, json=call.body)
    with Stopwatch() as watch:
        response = server.client.send(request)
    response.raise_for_status()
    return watch.seconds


def _time_routes(server: Server, size: Size) -> dict[str, str]:
    """Return each call's median time, by its label."""
    durations = defaultdict(list)
    for number in range(ROUNDS):
        for call in (*reads(number, size), *writes(number), *_admin_calls(number)):
            durations[call.label].append(send(server, call))
    return {label: f"{1000 * median(seconds):.1f} ms" for label, seconds in durations.items()}


def _time_commands(site: Site, size: Size) -> dict[str, str]:
    """Return each command's cost. This also fills the site and trains its models."""
    costs = {}
    costs["import events"] = site.import_simulated(size)
    costs["train"] = site.run("train")
    costs["train, again"] = site.run("train")
    for kind in ("items", "events"):
        costs[f"import {kind}, again"] = site.run("import", kind, site.folder / f"{kind}.csv")
    for kind in ("events", "items", "recommendations"):
        costs[f"export {kind}"] = site.run("export", kind, site.folder / f"exported-{kind}.csv")

    for command in ("backup", "restore"):
        costs[command] = site.run(command, site.folder / "backup")

    train_ctr = "train --model ctr --set iterations=2 --set factors=20"
    for command in (*QUICK_COMMANDS, train_ctr, "evaluate"):
        costs[command] = site.run(*command.split())
    return {f"braid {command}": str(cost) for command, cost in costs.items()}


def main(events: list[int] = EVENT_COUNTS) -> None:
    """Time each command once, and each route one request at a time, with the client's cost."""
    columns = []
    for size in map(Size.of, events):
        with new_site() as site:
            column = _time_commands(site, size)
            with site.serve("--no-trainer") as server:
                column |= _time_routes(server, size)
        results.save("routes", str(size.events), column)
        columns.append(column)

    header = ["", *(f"{count:,} simulated events" for count in events)]
    rows = [[f"`{label}`", *(column[label] for column in columns)] for label in columns[0]]
    results.print_table(header, rows)
