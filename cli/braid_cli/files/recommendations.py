"""Exports a list for each user, from the recommender that answers over HTTP."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from braid.lists.options import ListOptions
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model import format as snapshot_format
from braid.store import Store
from braid_cli.files.table import Format
from braid_cli.files.target import Row, write_rows
from braid_cli.terminal import Progress

_COLUMN_TYPES = {
    "user": "VARCHAR",
    "rank": "INTEGER",
    "item": "VARCHAR",
    "title": "VARCHAR",
    "score": "DOUBLE",
    "mode": "VARCHAR",
    "strategy": "VARCHAR",
    "snapshot": "BIGINT",
}
_USERS_PER_PROGRESS_UPDATE = 100


class ExportCounts(NamedTuple):
    rows: int
    unknown_users: int


def load_recommender(store: Store, default_model: str, model: str | None) -> Recommender:
    store.imports.finish()
    status = store.poll()  # first, so that the records hold every key of the snapshot
    recommender = Recommender(State(store.changes()), default_model)
    if active := status.active.get(model or default_model):
        snapshot = snapshot_format.read(store.snapshots.download(active))
        recommender.activate(active.model, active.id, snapshot)
    return recommender


def export_recommendations(
    recommender: Recommender,
    users: Sequence[str] | None,
    options: ListOptions,
    path: Path,
    file_format: Format,
    progress: Progress,
) -> ExportCounts:
    """Write the lists: in JSON a row for each user, and in a table one for each listed item."""
    known = recommender.state.user_ids()
    users = known if users is None else list(dict.fromkeys(users))
    rows: Iterable[Row] = _answers(recommender, users, options, progress)
    if file_format not in ("jsonl", "json"):
        rows = _rows_by_item(rows)

    columns = dict(_COLUMN_TYPES)
    if options.details:
        columns |= {"tags": "VARCHAR[]", "attributes": "JSON"}
    if options.explain:
        columns["because"] = "VARCHAR"

    count = write_rows(path, file_format, columns, rows)
    return ExportCounts(count, len(set(users).difference(known)))


def _answers(
    recommender: Recommender, users: Sequence[str], options: ListOptions, progress: Progress
) -> Iterator[Row]:
    for done, user in enumerate(users):
        if done % _USERS_PER_PROGRESS_UPDATE == 0:
            progress(done / len(users), "Listing")
        answer = dict(recommender.recommend(user, options))
        del answer["next"]
        yield answer


def _rows_by_item(answers: Iterable[Row]) -> Iterator[Row]:
    for answer in answers:
        shared = {name: answer[name] for name in ("user", "strategy", "snapshot")}
        for rank, entry in enumerate(answer["items"], 1):
            row = {**shared, "rank": rank, "item": entry.pop("id"), **entry}
            if "because" in row:
                row["because"] = orjson.dumps(row["because"]).decode()
            yield row
