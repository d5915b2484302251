"""Keeps what this version stores and answers: `python -m tests.released.record VERSION`.

The site is simulated, and holds every kind of record and a snapshot of every kind of model.
"""

import json
import lzma
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from braid.lists.options import ListOptions
from braid.measurement.counting import ListCounter
from braid.measurement.statistics import statistics
from braid.model.format import read
from braid.store import Store, writes
from braid_service.following.replica import Replica
from tests.command_line import CommandLine
from tests.trainer.library import SUBJECTS, USERS, library, reviewed

FOLDER = Path(__file__).parent
KINDS = ("items", "users", "events", "links", "trust", "event-types", "deleted")
START = 1_700_000_000
MODELS = ("braid", "rctr", "mr3++", "tcf")


def answers(braid: CommandLine) -> dict:
    """Return all that is stored, and each model's scores for trained and live users and items."""
    with Store(braid.database_url, braid.folder / "cache") as store:
        recommender = Replica.read(store, "braid").recommender
        earnings = statistics(store.measurements())
    pairs = [(user, item) for user in ("u1", "late", "nobody") for item in ("i1", "i61", "fresh")]
    scores = {}
    for model in MODELS:
        listed = recommender.recommend("late", ListOptions(n=5, model=model))["items"]
        alike = recommender.similar("fresh", ListOptions(n=5, model=model))["items"]
        predicted = recommender.predictions(pairs, model)
        scores[model] = [each["score"] for each in listed + alike + predicted]
        scores[model] += [each["rating"] or 0 for each in predicted]
    records = {kind: braid.stored(kind) for kind in KINDS}
    return {
        "records": records,
        "snapshots": braid.json("snapshots"),
        "scores": scores,
        "placements": braid.json("placements"),
        "statistics": json.loads(json.dumps(earnings)),
    }


def _add_an_experiment(braid: CommandLine) -> None:
    """Store a placement, the lists that it served, and the orders that came of them."""
    variants = {"a": {"share": 0.5}, "b": {"share": 0.5, "kind": "trending"}}
    placement = {"home": {"cap": ["lang:3"], "variants": variants}}
    braid.text("placements", "import", braid.file(json.dumps(placement)))

    counter = ListCounter()
    orders = []
    with Store(braid.database_url) as store:
        placements = store.placements()
        for user in (f"u{number}" for number in range(20, 40)):
            list_id = counter.count(placements.choose("home", user)[0], user, placements.secret)
            order = {"user": user, "item": "i2", "type": "purchase", "id": f"order-{user}"}
            orders.append(order | {"value": 9.5, "recommendation": list_id})
        store.write(writes.AddCounts(counter.take()))
    braid.load("events", orders)


def _fill(braid: CommandLine) -> None:
    site = reviewed(library().training_data())
    reviews = {(review.user, review.item): review.text for review in site.reviews}
    extras = {"attributes": {"price": 5, "lang": "de"}, "published": "2024-01-15"}
    items = [
        {"id": item.id, "title": item.text[:20], "text": item.text, "tags": item.tags}
        | {"vector": [int(item.key % SUBJECTS == axis) for axis in range(SUBJECTS)]}
        | extras
        for item in site.items
    ]
    events = [
        {"user": f"u{user}", "item": f"i{item}", "rating": rating}
        | {"timestamp": START + time // 10**6, "review": reviews.get((user, item))}
        for user, item, time, _, rating, _ in site.events.tolist()
    ]
    # Visitors who go through the shelves in order give the sequence model something to learn.
    events += [
        {"user": f"v{visitor}", "item": f"i{(visitor + 5 * step) % 59}", "type": "view"}
        | {"timestamp": START + 40_000 * visitor + 60 * step}
        for visitor in range(600)
        for step in range(5)
    ]
    users = [{"id": f"u{user}", "attributes": {"club": user % SUBJECTS}} for user in range(USERS)]
    braid.text("event-types", "bookmark=1.5")
    braid.load("items", items)
    braid.load("users", users)
    braid.load("events", events)
    braid.load("links", [{"item": f"i{a}", "related": f"i{b}"} for a, b in site.links])
    braid.load("trust", [{"user": f"u{a}", "trusts": f"u{b}"} for a, b in site.trust])
    with Store(braid.database_url) as store:
        store.write(writes.EraseUser("u7"))
        store.write(writes.MergeUsers("u8", "u12"))
        store.write(writes.DeleteItem("i59"))
    for model in MODELS:
        braid.text("train", "--model", model, "--set", "factors=8")
    with Store(braid.database_url, braid.folder / "cache") as store:
        snapshot = read(store.snapshots.download(store.poll().active["braid"]))
    assert snapshot.reranking.temporal.sequence and snapshot.reranking.segments

    _add_an_experiment(braid)
    braid.load("items", [{"id": "fresh", "title": "Comet", "text": "orbit of a comet and a moon"}])
    late = {"user": "late", "weight": 2}
    braid.load(
        "events", [late | {"item": "i5", "rating": 5}, late | {"item": "i9", "type": "bookmark"}]
    )


def main(version: str) -> None:
    with TemporaryDirectory() as folder:
        database = Path(folder, "braid.db")
        braid = CommandLine(f"sqlite:///{database}", Path(folder))
        _fill(braid)
        kept = {"json": json.dumps(answers(braid)).encode()}
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        kept["db"] = database.read_bytes()
    for suffix, content in kept.items():
        (FOLDER / f"{version}.{suffix}.xz").write_bytes(lzma.compress(content))


if __name__ == "__main__":
    main(*sys.argv[1:])
