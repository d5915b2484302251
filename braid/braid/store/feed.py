"""What followers read: a cheap pulse, and the records written after some change number."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa

from braid.changes import EVENT, Changes, Edges, Events, Review, StoredItem
from braid.errors import ConflictError
from braid.store.dialects import Query, among, slices
from braid.store.event_types import read_types
from braid.store.schema import commits, events, items, links, snapshots, state, trust, users

_KEYS_AT_ONCE = 2_000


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


def _joined(*columns: sa.ColumnElement[Any]) -> Query:
    """Each column as one comma-separated text, which NumPy reads with no object for a row."""
    return sa.select(*(sa.func.aggregate_strings(sa.cast(c, sa.Text), ",") for c in columns))


_SINCE = sa.bindparam("since", type_=sa.BigInteger)
_PARENT = (
    sa.select(commits.c.previous)
    .where(commits.c.number > _SINCE)
    .order_by(commits.c.number)
    .limit(1)
)
_STATE = sa.select(*state.c["number", "event_count", "last_erasure"], _PARENT.label("parent"))
_ACTIVE = sa.select(*(snapshots.c[name] for name in ActiveSnapshot._fields)).where(
    snapshots.c.active
)
_USERS = sa.select(users.c.key, users.c.id, users.c.last_reload).where(users.c.change > _SINCE)
_ITEMS = sa.select(*(items.c[name] for name in StoredItem._fields[:-2])).where(
    items.c.change > _SINCE
)
_EVENTS = _joined(
    *(events.c[name] for name in ("user_key", "item_key", "time", "type_key")),
    sa.func.coalesce(sa.cast(events.c.rating, sa.Text), "nan"),
    sa.case((events.c.weight == 1, "1"), else_=sa.cast(events.c.weight, sa.Text)),
).where(among(events.c.user_key, "keys"), events.c.change > _SINCE)
_REVIEWS = sa.select(events.c.user_key, events.c.item_key, events.c.time, events.c.review).where(
    events.c.review.is_not(None)
)


def read_status(connection: sa.Connection, since: int) -> DatabaseStatus:
    latest = connection.execute(_STATE, {"since": since}).one()
    active = {row.model: ActiveSnapshot(*row) for row in connection.execute(_ACTIVE).all()}
    restored = not _can_follow(latest, since)
    return DatabaseStatus(latest.number, restored, active, latest.event_count, latest.last_erasure)


def was_undone(connection: sa.Connection, number: int) -> bool:
    """Whether a restore took this change back. False too if it is too old to tell."""
    latest = connection.execute(_STATE, {"since": number}).one()
    return bool(number > (latest.number if latest.parent is None else latest.parent))


def read_changes(connection: sa.Connection, since: int) -> Changes:
    after = {"since": since}
    latest = connection.execute(_STATE, after).one()
    if not _can_follow(latest, since):
        raise RestoredError("the database was restored, or has moved on too far to follow")
    touched = sorted(map(tuple, connection.execute(_USERS, after).all()))
    reloaded = [key for key, _, reload in touched if reload > since]
    extended = [key for key, _, reload in touched if reload <= since]
    changed_items = sorted(map(_stored_item, connection.execute(_ITEMS, after)))
    return Changes(
        latest.number,
        read_types(connection),
        users={key: id for key, id, _ in touched},
        items=changed_items,
        events=(
            _events(connection, sorted(reloaded + extended), 0)
            if not since
            else _by_user(_events(connection, reloaded, 0), _events(connection, extended, since))
        ),
        reloaded=np.array(reloaded, np.int32),
        links=_edges(connection, links, [item.key for item in changed_items]),
        trust=_edges(connection, trust, reloaded),
    )


def read_reviews(connection: sa.Connection) -> list[Review]:
    return sorted(Review(*row) for row in connection.execute(_REVIEWS))


def _can_follow(latest: Any, since: int) -> bool:
    """The first commit after `since` must have been made on top of it."""
    return since in (0, latest.number, latest.parent)


def _stored_item(row: Sequence[Any]) -> StoredItem:
    key, id, presence, title, text, tags, attributes, *rest = row
    return StoredItem(
        key, id, presence, title, text, orjson.loads(tags), orjson.loads(attributes), *rest
    )


def _events(connection: sa.Connection, keys: Sequence[int], since: int) -> Events:
    parts = [np.empty(0, EVENT)]
    for some in slices(keys, _KEYS_AT_ONCE):
        texts = connection.execute(_EVENTS, {"keys": some, "since": since}).one()
        if texts[0] is not None:
            parts.append(_parse_events(texts))
    return np.concatenate(parts)


def _parse_events(texts: Sequence[str]) -> Events:
    names = EVENT.names or ()
    columns = [np.fromstring(t, EVENT[name], sep=",") for name, t in zip(names, texts, strict=True)]
    user, item, time, type = columns[:4]
    order = np.lexsort((type, time, item, user))
    found = np.empty(len(order), EVENT)
    for name, column in zip(names, columns, strict=True):
        found[name] = column[order]
    return found


def _by_user(first: Events, second: Events) -> Events:
    """Join the sorted events of two sets of users."""
    if not len(first):
        return second
    both = np.concatenate([first, second])
    return both[both["user"].argsort(kind="stable")]


def _edges(connection: sa.Connection, table: sa.Table, sources: Sequence[int]) -> Edges:
    parts = [np.empty((0, 2), np.int32)]
    for some in slices(sources, _KEYS_AT_ONCE):
        query = _joined(*table.c).where(among(table.c.source, "keys"))
        texts = connection.execute(query, {"keys": some}).one()
        source, target = (np.fromstring(text or "", np.int32, sep=",") for text in texts)
        parts.append(np.column_stack([source, target])[np.lexsort((target, source))])
    return np.concatenate(parts)
