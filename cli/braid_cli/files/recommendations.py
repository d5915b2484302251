"""A list for each user, from the recommender that answers over HTTP."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from braid.lists.options import RecommendOptions
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model import format as snapshot_format
from braid.store import Store
from braid_cli.files import cells, fields
from braid_cli.files.source import read_lines
from braid_cli.files.table import Format
from braid_cli.files.target import Row, write_rows
from braid_cli.terminal import Progress

_COLUMNS = {
    "user": "VARCHAR",
    "rank": "INTEGER",
    "item": "VARCHAR",
    "title": "VARCHAR",
    "score": "DOUBLE",
    "mode": "VARCHAR",
    "strategy": "VARCHAR",
    "snapshot": "BIGINT",
}


class Written(NamedTuple):
    rows: int
    unknown_users: int


def read_users(path: Path) -> list[str]:
    """One id a line, or the user column of a CSV file whose header names one."""
    lines = [line for line in read_lines(path) if not line.isspace()]
    for separator in ",;\t":
        rows = csv.reader(lines, delimiter=separator)
        found = fields.recognise("events", next(rows, []), {"id": "user"})
        for place in (place for place in found if found[place] == "user"):
            return [cells.unguard(row[place]) for row in rows if any(row[place : place + 1])]
    return [line.rstrip("\r\n") for line in lines]


def load_recommender(store: Store, default_model: str, model: str | None) -> Recommender:
    pulse = store.poll()  # first, so that the records hold every key of the snapshot
    recommender = Recommender(State(store.changes()), default_model)
    if active := pulse.active.get(model or default_model):
        snapshot = snapshot_format.read(store.snapshots.download(active))
        recommender.activate(active.model, active.id, snapshot)
    return recommender


def export_recommendations(
    recommender: Recommender,
    users: Sequence[str] | None,
    options: RecommendOptions,
    path: Path,
    form: Format,
    progress: Progress,
) -> Written:
    """JSON has a row for each user, and a table has one for each item of each list."""
    known = recommender.state.user_ids()
    users = known if users is None else list(dict.fromkeys(users))
    rows: Iterable[Row] = _answers(recommender, users, options, progress)
    if form not in ("jsonl", "json"):
        rows = _flat(rows)
    columns = dict(_COLUMNS)
    if options.details:
        columns |= {"tags": "VARCHAR[]", "attributes": "JSON"}
    if options.explain:
        columns["because"] = "VARCHAR"
    count = write_rows(path, form, columns, rows)
    return Written(count, len(set(users).difference(known)))


def _answers(
    recommender: Recommender, users: Sequence[str], options: RecommendOptions, progress: Progress
) -> Iterator[Row]:
    for done, user in enumerate(users):
        if done % 100 == 0:
            progress(done / len(users), "Listing")
        answer = recommender.recommend(user, options)
        del answer["next"]
        yield answer


def _flat(answers: Iterable[Row]) -> Iterator[Row]:
    for answer in answers:
        shared = {name: answer[name] for name in ("user", "strategy", "snapshot")}
        for rank, entry in enumerate(answer["items"], 1):
            row = {**shared, "rank": rank, "item": entry.pop("id"), **entry}
            if "because" in row:
                row["because"] = orjson.dumps(row["because"]).decode()
            yield row
