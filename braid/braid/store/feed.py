"""What followers read: the database's status, and the records written after a change number."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa

from braid.changes import EVENT, Attribute, Changes, Edges, Events, Review, StoredItem
from braid.errors import ConflictError
from braid.store.columns import run_starts
from braid.store.compiled import CompiledQuery
from braid.store.dialects import Query, among, slices
from braid.store.event_types import read_types
from braid.store.schema import commits, events, items, links, snapshots, state, trust, users
from braid.times import now

KEYS_PER_QUERY = 2_000

_NO_ATTRIBUTES: Mapping[str, Attribute] = {}


class RestoredError(ConflictError):
    """The follower's change number is not in the database's past, so it must reload it all."""


class ActiveSnapshot(NamedTuple):
    id: int
    model: str
    checksum: str
    held: bool
    """Rolled back to, and so not to be replaced on schedule."""


class DatabaseStatus(NamedTuple):
    number: int
    restored: bool
    """Whether changes cannot be followed from the number asked about."""
    active: Mapping[str, ActiveSnapshot]
    events: int
    last_erasure: int
    """Its change number; 0 if there was none."""
    last_placement_change: int
    """The change number of the last write to a placement, or to a variant that was inherited."""
    last_import: int
    """The change number at which the last large import ended; 0 if there was none."""
    settled: int
    """No row will get this stamp or an earlier one any more. A pending import holds it back."""


def _as_lists(**columns: sa.ColumnElement[Any]) -> Query:
    """Select each column as one comma-separated text, which NumPy reads with no object per row."""
    texts = {name: sa.cast(column, sa.Text) for name, column in columns.items()}
    comma: Any = sa.literal_column("','")
    lists = (sa.func.aggregate_strings(text, comma).label(name) for name, text in texts.items())
    return sa.select(*lists)


_SINCE = sa.bindparam("since", type_=sa.BigInteger)
_PARENT = (
    sa.select(commits.c.previous)
    .where(commits.c.number > _SINCE)
    .order_by(commits.c.number)
    .limit(1)
)
_STATE = CompiledQuery(
    sa.select(
        *state.c["number", "event_count", "last_erasure", "pending_import", "last_import"],
        *state.c["last_placement_change", "last_inheritance"],
        _PARENT.label("parent"),
    )
)
_ACTIVE = CompiledQuery(sa.select(*snapshots.c[ActiveSnapshot._fields]).where(snapshots.c.active))
_USERS = CompiledQuery(
    sa.select(*users.c["key", "id", "last_reload", "attributes"]).where(users.c.change > _SINCE)
)
_PUBLISHED_GIVEN = (items.c.published != items.c.arrived).label("published_given")
_ITEM_COLUMNS = dict(items.c.items(), published_given=_PUBLISHED_GIVEN)
_SELECT_ITEMS = sa.select(items.c.arrived, *(_ITEM_COLUMNS[name] for name in StoredItem._fields))
_ITEMS = CompiledQuery(_SELECT_ITEMS.where(items.c.change > _SINCE))
_ITEMS_BY_KEY = CompiledQuery(_SELECT_ITEMS.where(among(items.c.key, "keys")))
_EVENTS = CompiledQuery(
    _as_lists(
        user=events.c.user_key,
        item=events.c.item_key,
        time=events.c.time,
        type=events.c.type_key,
        rating=sa.func.coalesce(sa.cast(events.c.rating, sa.Text), "nan"),
        weight=sa.case((events.c.weight == 1, "1"), else_=sa.cast(events.c.weight, sa.Text)),
    ).where(among(events.c.user_key, "keys"), events.c.change > _SINCE)
)
_REVIEWS = sa.select(*events.c["user_key", "item_key", "time", "review"]).where(
    events.c.review.is_not(None)
)


def read_status(connection: sa.Connection, since: int) -> DatabaseStatus:
    """Return what a follower at the change number `since` needs to decide what to read next."""
    latest = _STATE.one(connection, since=since)
    active = {
        model: ActiveSnapshot(id, model, checksum, bool(held))
        for id, model, checksum, held in _ACTIVE.all(connection)
    }
    restored = not _can_follow(latest, since)
    return DatabaseStatus(
        latest.number,
        restored,
        active,
        latest.event_count,
        latest.last_erasure,
        max(latest.last_placement_change, latest.last_inheritance),
        latest.last_import,
        latest.pending_import - 1 if latest.pending_import else latest.number,
    )


def was_undone(connection: sa.Connection, number: int) -> bool:
    """Return whether a restore took this change back, and False if it is too old to tell."""
    latest = _STATE.one(connection, since=number)
    return bool(number > (latest.number if latest.parent is None else latest.parent))


def read_changes(connection: sa.Connection, since: int, back_to: int | None = None) -> Changes:
    """Return the records written after a change number. Raises RestoredError if it is unknown.

    With `back_to`, an earlier number of any age, it returns those written after that instead.
    """
    latest = _STATE.one(connection, since=since)
    if not _can_follow(latest, since):
        raise RestoredError("the database was restored, or has moved on too far to follow")
    if back_to is not None:
        since = back_to

    user_ids = {}
    user_attributes = {}
    reloaded = []
    for key, id, last_reload, attributes in _USERS.run(connection, since=since):
        user_ids[key] = id
        user_attributes[key] = orjson.loads(attributes) if attributes else _NO_ATTRIBUTES
        if last_reload > since:
            reloaded.append(key)

    reloaded.sort()
    if since:
        extended = sorted(user_ids.keys() - reloaded)
        new_events = _merge_by_user(
            _read_events(connection, reloaded, 0), _read_events(connection, extended, since)
        )
    else:
        new_events = _read_events(connection, sorted(user_ids), 0)

    present = now()
    item_rows = _ITEMS.run(connection, since=since)
    changed_items = sorted(_stored_item(row, present) for row in item_rows)
    return Changes(
        latest.number,
        read_types(connection),
        users=user_ids,
        user_attributes=user_attributes,
        items=changed_items,
        events=new_events,
        reloaded=np.array(reloaded, np.int32),
        links=_read_edges(connection, links, [item.key for item in changed_items]),
        trust=_read_edges(connection, trust, reloaded),
    )


def read_items(connection: sa.Connection, keys: Sequence[int]) -> list[StoredItem]:
    present = now()
    return [_stored_item(row, present) for row in _ITEMS_BY_KEY.run(connection, keys=list(keys))]


def read_events_since(connection: sa.Connection, since: int) -> Events:
    """Return the events that were written after a change number, however long ago that was."""
    touched = sa.select(users.c.key).where(users.c.change > since)
    return _read_events(connection, sorted(connection.scalars(touched)), since)


def read_reviews(connection: sa.Connection) -> list[Review]:
    return sorted(Review(*row) for row in connection.execute(_REVIEWS))


def publication_time(published: int, arrived: int, present: int) -> int:
    """Return when an item was published. The time of arrival, its default, is never in the future.

    The arrival was timed by the writer's clock, which may be ahead of the reader's.
    """
    return min(published, present) if published == arrived else published


def _can_follow(latest: Any, since: int) -> bool:
    """Return whether the first commit after `since` was made on top of it."""
    return since in (0, latest.number, latest.parent)


def _stored_item(row: Sequence[Any], present: int) -> StoredItem:
    arrived, key, id, presence, title, text, tags, attributes, *others = row
    hidden, published, expires, vector, has_record, published_given = others
    return StoredItem(
        key,
        id,
        presence,
        title,
        text,
        orjson.loads(tags),
        orjson.loads(attributes),
        bool(hidden),
        publication_time(published, arrived, present),
        expires,
        vector,
        bool(has_record),
        bool(published_given),
    )


def _read_events(connection: sa.Connection, keys: Sequence[int], since: int) -> Events:
    """Return the events written after `since` of the users with these sorted keys."""
    chunks = []
    for some_keys in slices(keys, KEYS_PER_QUERY):
        texts = _EVENTS.one(connection, keys=some_keys, since=since)._asdict()
        if texts["user"] is not None:
            chunks.append(_parse_events(texts))

    if not chunks:
        return np.empty(0, EVENT)
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)  # Joining records is slow.


def _parse_events(texts: Mapping[str, str]) -> Events:
    """Return sorted events from a text for each field. Those that differ only by id are summed."""
    columns = {name: np.fromstring(text, EVENT[name], sep=",") for name, text in texts.items()}
    sort_fields = ("user", "item", "time", "type")
    order = np.lexsort([columns[name] for name in reversed(sort_fields)])
    parsed = np.empty(len(order), EVENT)
    for name, column in columns.items():
        parsed[name] = column[order]

    starts = np.flatnonzero(run_starts(*(parsed[name] for name in sort_fields)))
    if len(starts) == len(parsed):
        return parsed

    summed = parsed[starts]
    summed["weight"] = np.add.reduceat(parsed["weight"], starts, dtype=np.float64)
    summed["rating"] = np.fmax.reduceat(parsed["rating"], starts)  # None of them is the latest.
    return summed


def _merge_by_user(first: Events, second: Events) -> Events:
    """Join the sorted events of two separate sets of users."""
    if not len(first):
        return second
    both = np.concatenate([first, second])
    return both[both["user"].argsort(kind="stable")]


def _read_edges(connection: sa.Connection, table: sa.Table, sources: Sequence[int]) -> Edges:
    """Return the sorted edges that these sorted sources declare."""
    chunks = [np.empty((0, 2), np.int32)]
    for some_keys in slices(sources, KEYS_PER_QUERY):
        query = _as_lists(source=table.c.source, target=table.c.target)
        query = query.where(among(table.c.source, "keys"))
        texts = connection.execute(query, {"keys": some_keys}).one()
        source, target = (np.fromstring(text or "", np.int32, sep=",") for text in texts)
        chunks.append(np.column_stack([source, target])[np.lexsort((target, source))])
    return np.concatenate(chunks)
