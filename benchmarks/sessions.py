"""A click and then that visitor's list, against RecTools' SASRec behind FastAPI."""

import csv
import gzip
import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks import results
from benchmarks.load import Load, Request, load
from benchmarks.peers.serving import serve_peer
from benchmarks.results import Row
from benchmarks.site import KeptDatabase, new_site

CLICK_COUNT = 50_000


def _clicks(events: Path) -> list[dict[str, str]]:
    """Return the last stored clicks, as those of new visitors."""
    with gzip.open(events, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))[-CLICK_COUNT:]
    return [{"user": f"again-{row['user']}", "item": row["item"]} for row in rows]


def _visit(url: str, route: str, clicks: list[dict[str, str]], seconds: int, key: str = "") -> Load:
    """Return the rate of pairs of a click and a list. One connection keeps them in order."""
    requests = []
    for click in clicks:
        requests += [Request("/events", click), Request(f"/{route}/{click['user']}")]
    outcome = load(url, requests, key, seconds=seconds, connections=1)
    return outcome._replace(rate=outcome.rate / 2)


def _rows(python: Path, name: str, seconds: int, kept: Path | None) -> Iterator[Row]:
    folder = Path(os.environ["BRAID_PUBLIC_DATA"]) / "next" / name
    events = folder / "events.csv.gz"
    clicks = _clicks(events)

    with new_site() as site:
        site.prepare(lambda empty: empty.import_folder(folder), kept)
        with (
            site.serve("--no-trainer") as server,
            serve_peer("benchmarks.sasrec_server", python, PEER_EVENTS=str(events)) as peer_url,
        ):
            braid = _visit(server.url, "recommend", clicks, seconds, server.key)
            for route, way in (("recommend", "its `recommend`"), ("network", "its bare network")):
                peer = _visit(peer_url, route, clicks, seconds)
                work = f"A click and then that visitor's list, `{name}`, against {way}"
                yield Row(work, str(braid), f"SASRec: {peer}", braid.rate / peer.rate)


def main(
    python: Path, case: str = "diginetica", seconds: int = 3, database: KeptDatabase = None
) -> None:
    """Measure a click and then that visitor's list, against RecTools' SASRec behind FastAPI.

    PYTHON is the interpreter of an environment that has `rectools[torch]`, FastAPI and uvicorn.
    """
    results.report("sessions", _rows(python, case, seconds, database))
