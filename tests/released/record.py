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
from braid.store import Store, writes
from braid_service.following.replica import Replica
from tests.command_line import CommandLine
from tests.trainer.library import library, reviewed

FOLDER = Path(__file__).parent
KINDS = ("items", "events", "links", "trust", "event-types", "deleted")
MODELS = ("braid", "rctr", "mr3++", "tcf")


def answers(braid: CommandLine) -> dict:
    """Records and reports, and each model's scores for trained and for live users and items."""
    with Store(braid.database_url, braid.folder / "cache") as store:
        recommender = Replica.read(store, "braid").recommender
    pairs = [(user, item) for user in ("u1", "late", "nobody") for item in ("i1", "i61", "fresh")]
    scores = {}
    for model in MODELS:
        listed = recommender.recommend("late", ListOptions(n=5, model=model))["items"]
        alike = recommender.similar("fresh", ListOptions(n=5, model=model))["items"]
        predicted = recommender.predictions(pairs, model)
        scores[model] = [each["score"] for each in listed + alike + predicted]
        scores[model] += [each["rating"] or 0 for each in predicted]
    records = {kind: braid.stored(kind) for kind in KINDS}
    return {"records": records, "snapshots": braid.json("snapshots"), "scores": scores}


def _fill(braid: CommandLine) -> None:
    cut = reviewed(library().training_data())
    reviews = {(review.user, review.item): review.text for review in cut.reviews}
    extras = {"attributes": {"price": 5, "lang": "de"}, "published": "2024-01-15"}
    items = [
        {"id": item.id, "title": item.text[:20], "text": item.text, "tags": item.tags} | extras
        for item in cut.items
    ]
    events = [
        {"user": f"u{user}", "item": f"i{item}", "rating": rating, "timestamp": time // 10**6}
        | {"review": reviews.get((user, item))}
        for user, item, time, _, rating, _ in cut.events.tolist()
    ]
    braid.text("event-types", "bookmark=1.5")
    braid.load("items", items)
    braid.load("events", events)
    braid.load("links", [{"item": f"i{a}", "related": f"i{b}"} for a, b in cut.links])
    braid.load("trust", [{"user": f"u{a}", "trusts": f"u{b}"} for a, b in cut.trust])
    with Store(braid.database_url) as store:
        store.write(writes.EraseUser("u7"))
        store.write(writes.MergeUsers("u8", "u12"))
        store.write(writes.DeleteItem("i59"))
    for model in MODELS:
        braid.text("train", "--model", model, "--set", "factors=8")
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
