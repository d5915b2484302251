"""Merging events into the stored ones, and deleting them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as copy_with
from itertools import chain, repeat

import numpy as np
import sqlalchemy as sa

from braid.arrays import Mask, packed
from braid.changes import UNDATED
from braid.errors import BraidError, InvalidError
from braid.records import Event, check_declared
from braid.store.columns import EventColumns
from braid.store.dialects import Row, insert, listed, replace
from braid.store.erasures import erasure_times, happened_since
from braid.store.event_types import read_types
from braid.store.items import item_keys
from braid.store.schema import events, items, users
from braid.store.transaction import Tally, Transaction, find_key

_ROWS_AT_ONCE = 5_000

_PAIR = listed("pairs", sa.BigInteger())
_HALF = sa.literal_column(str(2**32), sa.BigInteger)
_STORED = sa.select(*(column for column in events.c if column.name != "change")).where(
    sa.tuple_(events.c.user_key, events.c.item_key).in_(sa.select(_PAIR // _HALF, _PAIR % _HALF)),
    events.c.time.between(sa.bindparam("earliest"), sa.bindparam("latest")),
)


def put_batches(
    transaction: Transaction, batches: Sequence[tuple[Sequence[Event], int]]
) -> list[int | BraidError]:
    """Store batches, each with its time of arrival, as if in turn but at the cost of one."""
    types = read_types(transaction.connection)
    erased = erasure_times(transaction, {event.user for batch, _ in batches for event in batch})
    outcomes: list[int | BraidError] = []
    latest: dict[tuple[str, str, str, int], list[Event]] = {}
    for batch, arrival in batches:
        try:
            check_declared((event.type_name for event in batch), types)
        except InvalidError as error:
            outcomes.append(error)
            continue
        alike: dict[tuple[str, str, str, int], list[Event]] = {}
        for event in batch:
            time = arrival if event.timestamp is None else event.timestamp
            doubtful = event.user in erased and event.timestamp is not None
            if not doubtful or happened_since(transaction, time, erased[event.user]):
                alike.setdefault((event.user, event.item, event.type_name, time), []).append(event)
        latest.update(alike)
        outcomes.append(sum(map(len, alike.values())))
    if latest:
        records = [event for group in latest.values() for event in group]
        times = [identity[3] for identity, group in latest.items() for _ in group]
        columns = EventColumns.of(records, times).combined()
        _merge(transaction, columns, [types[name].key for name in columns.type_names])
    return outcomes


def put_columns(transaction: Transaction, columns: EventColumns) -> Tally:
    """Store events that are compacted and combined."""
    types = read_types(transaction.connection)
    check_declared(columns.type_names, types)
    given = len(columns)
    if erased := erasure_times(transaction, columns.user_ids):
        when = np.array([erased.get(id, UNDATED) for id in columns.user_ids])[columns.user]
        welcome = (when == UNDATED) | happened_since(transaction, columns.time, when)
        columns = columns.take(welcome).compacted()
    tally = _merge(transaction, columns, [types[name].key for name in columns.type_names])
    return copy_with(tally, ignored=given - len(columns))


def delete_events(
    transaction: Transaction,
    user: str | None,
    item: str | None,
    type: str | None,
    before: int | None,
) -> int:
    if user is None and before is None:
        raise InvalidError("say which events to delete, with `user` or `before`")
    connection = transaction.connection
    chosen = []
    if user is not None:
        chosen.append(events.c.user_key == find_key(connection, users, user))
    if item is not None:
        chosen.append(events.c.item_key == find_key(connection, items, item))
    if type is not None:
        types = read_types(connection)
        check_declared([type], types)
        chosen.append(events.c.type_key == types[type].key)
    if before is not None:
        chosen.append(events.c.time.between(UNDATED + 1, before - 1))
    return remove_events(transaction, *chosen)


def remove_events(transaction: Transaction, *chosen: sa.ColumnElement[bool]) -> int:
    connection = transaction.connection
    losers = sa.select(events.c.user_key).where(*chosen).distinct()
    transaction.reload_users(connection.scalars(losers).all())
    removed = connection.execute(events.delete().where(*chosen)).rowcount
    transaction.event_count -= removed
    return removed


def _merge(transaction: Transaction, columns: EventColumns, type_keys: list[int]) -> Tally:
    """Add the events that are new and replace those that differ. No identity may repeat."""
    old_users, old_items = transaction.next_user, transaction.next_item
    keyed = copy_with(
        columns,
        user=np.array(transaction.user_keys(columns.user_ids), np.int32)[columns.user],
        item=np.array(item_keys(transaction, columns.item_ids, "present"), np.int32)[columns.item],
        type=np.array(type_keys, np.int32)[columns.type],
    )
    familiar = (keyed.user < old_users) & (keyed.item < old_items)
    # These need no comparing, so the database can take them in while the next are made ready.
    fresh = (_rows(some, transaction.number) for some in _parts(keyed, ~familiar))
    if added := int(np.count_nonzero(~familiar)):
        insert(transaction.connection, events, chain.from_iterable(fresh))
    # New users were stamped when they were created.
    changed, touched = 0, set(keyed.user[~familiar & (keyed.user < old_users)].tolist())
    for some in _parts(keyed, familiar):
        new, different = _compare(_rows(some, transaction.number), _stored(transaction, some))
        insert(transaction.connection, events, new)
        replace(transaction.connection, events, different)
        touched.update(row[0] for row in new + different)
        added, changed = added + len(new), changed + len(different)
    transaction.stamp_users(touched)
    transaction.event_count += added
    return Tally(added, changed, present=len(keyed) - added - changed)


def _parts(keyed: EventColumns, chosen: Mask) -> Iterator[EventColumns]:
    rows = np.flatnonzero(chosen)
    return (keyed.take(rows[at : at + _ROWS_AT_ONCE]) for at in range(0, len(rows), _ROWS_AT_ONCE))


def _rows(keyed: EventColumns, number: int) -> list[Row]:
    identity = (column.tolist() for column in (keyed.user, keyed.item, keyed.time, keyed.type))
    ratings = keyed.rating.astype(object)
    ratings[np.isnan(keyed.rating)] = None
    reviews = repeat(None) if keyed.review is None else keyed.review.tolist()
    values = (ratings.tolist(), keyed.weight.tolist(), reviews, repeat(number))
    return list(zip(*identity, *values, strict=False))


def _stored(transaction: Transaction, keyed: EventColumns) -> set[Row]:
    """Rows without their change number, for at least those of the events that are stored."""
    wanted = {
        "pairs": packed(keyed.user, keyed.item).tolist(),
        "earliest": int(keyed.time.min()),
        "latest": int(keyed.time.max()),
    }
    return {row[:] for row in transaction.connection.execute(_STORED, wanted).all()}


def _compare(rows: list[Row], stored: set[Row]) -> tuple[list[Row], list[Row]]:
    """The rows that are new, and those that differ from the stored one of their identity."""
    if not stored:
        return rows, []
    rows = [row for row in rows if row[:-1] not in stored]
    known = {row[:4] for row in stored} if rows else set()
    return [r for r in rows if r[:4] not in known], [r for r in rows if r[:4] in known]
