"""Every route and command, on a small and a large simulated site."""

import itertools
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import results
from benchmarks.simulated import Size
from benchmarks.site import Site, new_site
from tests.servers import Server

RUNS = 9


def _requests(turn: int, size: Size, snapshot: int) -> Iterator[tuple[str, str, object]]:
    """The label, the path and the body of each request. Each turn removes what it adds."""
    user, item, other, new = f"u{turn}", f"i{turn}", f"i{turn + 1}", f"new{turn}"
    many = [f"i{at % size.items}" for at in range(10_000)]
    for path in ("/health/live", "/health/ready", "/metrics", "/", "/docs", "/openapi.json"):
        yield f"GET {path}", path, None
    yield "GET /predict", f"/predict?user={user}&item={item}", None
    pairs = [{"user": f"u{at // 100}", "item": one} for at, one in enumerate(many)]
    yield "POST /predict, 10,000 pairs", "/predict", {"pairs": pairs}
    for options in ("n=10", "n=1000", "diversity=0.5", "explain=true", "where=price<2"):
        yield f"GET /recommend?{options}", f"/recommend/{user}?{options}", None
    history = [{"item": one} for one in many[turn : turn + 20]]
    yield "POST /recommend, a history of 20", "/recommend", {"history": history}
    yield "POST /recommend, 10,000 candidates", "/recommend", {"user": user, "candidates": many}
    for route in ("similar", "audience", "items"):
        yield f"GET /{route}/{{item}}", f"/{route}/{item}", None
    yield "GET /topics", "/topics?model=ctr", None
    yield "GET /users/{user}", f"/users/{user}", None
    for route in ("items", "users"):
        yield f"GET /{route}?q=", f"/{route}?q=nowhere", None
    yield "POST /items", "/items", {"id": new, "text": "some words", "tags": ["subject1"]}
    yield "POST /events", "/events", [{"user": who, "item": item} for who in (new, f"{new}a")]
    yield "POST /links", "/links", {"item": item, "related": other}
    yield "POST /trust", "/trust", {"user": new, "trusts": user}
    yield "POST /users/{user}/merge", f"/users/{new}/merge", {"from": f"{new}a"}
    yield "DELETE /links", f"/links?item={item}&related={other}", None
    yield "DELETE /trust", f"/trust?user={new}&trusts={user}", None
    yield "DELETE /events", f"/events?user={new}&item={item}", None
    yield "DELETE /items/{item}", f"/items/{new}", None
    yield "DELETE /users/{user}", f"/users/{new}", None
    yield "POST /admin/retrain", "/admin/retrain", None
    yield "GET /admin/jobs/{id}", f"/admin/jobs/{turn + 1}", None
    yield "DELETE /admin/jobs/{id}", f"/admin/jobs/{turn + 1}", None
    for route in ("overview", "jobs", "snapshots", "event-types"):
        yield f"GET /admin/{route}", f"/admin/{route}", None
    yield "PUT /admin/event-types", "/admin/event-types", {new: 1}
    yield (
        "POST /admin/snapshots/{id}/activate",
        f"/admin/snapshots/{snapshot + turn % 2}/activate",
        None,
    )


def _routes(server: Server, size: Size) -> dict[str, str]:
    times: dict[str, list[float]] = {}
    for label, path, body in itertools.chain(*(_requests(turn, size, 1) for turn in range(RUNS))):
        request = server.client.build_request(label.split()[0], path, json=body)
        start = time.perf_counter()
        answer = server.client.send(request)
        times.setdefault(label, []).append(time.perf_counter() - start)
        answer.raise_for_status()
    return {label: f"{1000 * median(seconds):.1f} ms" for label, seconds in times.items()}


def _commands(site: Site, size: Size) -> dict[str, str]:
    costs = {"import events": site.import_simulated(size), "train": site.run("train")}
    costs["train, again"] = site.run("train")
    for kind in ("items", "events"):
        costs[f"import {kind}, again"] = site.run("import", kind, site.folder / f"{kind}.csv")
    for kind in ("events", "items", "recommendations"):
        costs[f"export {kind}"] = site.run("export", kind, site.folder / f"exported-{kind}.csv")
    for command in (
        *("--help", "migrate", "key", "event-types", "snapshots", "snapshots activate 2"),
        *("train --model ctr --set iterations=2 --set factors=20", "evaluate"),
    ):
        costs[command] = site.run(*command.split())
    return {f"braid {command}": str(cost) for command, cost in costs.items()}


def main(events: list[int] = [20_000, 500_000]) -> None:  # noqa: B006
    """Each command once, and each route's median, one request at a time with the client's cost."""
    columns = []
    for size in map(Size.of, events):
        with new_site() as site:
            column = _commands(site, size)
            with site.serve("--no-trainer") as server:
                columns.append(column | _routes(server, size))
        results.save("routes", str(size.events), columns[-1])
    results.print_table(
        ["", *(f"{count:,} simulated events" for count in events)],
        ([f"`{work}`", *(column[work] for column in columns)] for work in columns[0]),
    )
