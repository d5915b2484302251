"""Storing and deleting events."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from braid.arrays import Mask, packed
from braid.changes import UNDATED, EventType
from braid.errors import BraidError, ForbiddenError, InvalidError
from braid.records import Event, check_declared
from braid.store.aliases import Aliases, find_aliases, origin_of
from braid.store.columns import EventColumns
from braid.store.erasures import erasure_times, happened_since
from braid.store.event_merge import add_if_new, merge_events, read_stored, rows_of
from braid.store.event_parts import WeightMode
from braid.store.event_rows import NO_ID, EventRow, delete_where, read_rows, remove_origin
from braid.store.event_types import read_types
from braid.store.items import item_keys
from braid.store.retention import dated_before, remove_empty_users
from braid.store.schema import events, items, users
from braid.store.transaction import Tally, Transaction, find_key

MAX_EVENTS_AS_ROWS = 64  # For more, columns repay what NumPy costs for each call.


class Batch(NamedTuple):
    """The events of one request."""

    records: Sequence[Event]
    arrival: int
    """The time of those that have no timestamp."""
    follows_merges: bool = True

    def time_of(self, event: Event) -> int:
        """Return an event's time. One with an id stays undated here, in case it is a retry."""
        if event.timestamp is not None:
            return event.timestamp
        return UNDATED if event.id else self.arrival


def put_batches(transaction: Transaction, batches: Sequence[Batch]) -> list[int | BraidError]:
    """Store batches as if in turn, but at the cost of one. Returns each one's count or error."""
    types = read_types(transaction.connection)
    erased = erasure_times(transaction, {e.user for batch in batches for e in batch.records})

    def is_accepted(event: Event) -> bool:
        if event.user not in erased or event.timestamp is None:
            return True
        return bool(happened_since(transaction, event.timestamp, erased[event.user]))

    outcomes: list[int | BraidError] = []
    accepted = []
    for batch in batches:
        try:
            check_declared((event.type_name for event in batch.records), types)
            if not batch.follows_merges:
                _refuse_merged_users(transaction, batch.records)
        except BraidError as error:
            outcomes.append(error)
            continue
        records = list(filter(is_accepted, batch.records))
        outcomes.append(len(records))
        if records:
            accepted.append(Batch(records, batch.arrival))

    for group in _independent_groups(accepted):
        records = [event for batch in group for event in batch.records]
        times = [batch.time_of(event) for batch in group for event in batch.records]
        arrival = group[-1].arrival
        if not _store_few_new(transaction, records, times, types, arrival):
            _store(transaction, EventColumns.of(records, times).grouped(), types, arrival=arrival)
    return outcomes


def put_columns(transaction: Transaction, columns: EventColumns, mode: WeightMode | None) -> Tally:
    """Store the events of a file, which are `compacted` and `grouped`."""
    accepted = accepted_events(transaction, columns)
    tally = _store(transaction, accepted, read_types(transaction.connection), mode)
    return replace(tally, ignored=len(columns) - len(accepted))


def accepted_events(transaction: Transaction, columns: EventColumns) -> EventColumns:
    """Return a file's events without those that an erasure keeps out. Raises InvalidError."""
    check_declared(columns.type_names, read_types(transaction.connection))
    erased = erasure_times(transaction, columns.user_ids)
    if not erased:
        return columns

    erased_at = np.array([erased.get(id, UNDATED) for id in columns.user_ids])[columns.user]
    is_new = happened_since(transaction, columns.time, erased_at)
    return columns.take((erased_at == UNDATED) | is_new).compacted()


def ordered_by_person(transaction: Transaction, columns: EventColumns) -> EventColumns:
    """Return `grouped` events with those of a user and their aliases together, by item."""
    forwarded = find_aliases(transaction, columns.user_ids).forwarded
    if not forwarded:
        return columns

    keys = {**transaction.find_users(columns.user_ids), **forwarded}
    first_codes: dict[int | str, int] = {}
    people = [
        first_codes.setdefault(keys.get(id, id), code) for code, id in enumerate(columns.user_ids)
    ]
    pairs = packed(np.array(people)[columns.user], columns.item)
    return columns.take(pairs.argsort(kind="stable"))


def delete_events(
    transaction: Transaction,
    user: str | None,
    item: str | None,
    type: str | None,
    before: int | None,
) -> int:
    """Delete the events that match all that is given, and return how many there were."""
    if user is None and before is None:
        raise InvalidError("say which events to delete, with `user` or `before`")

    connection = transaction.connection
    conditions = []
    if item is not None:
        conditions.append(events.c.item_key == find_key(connection, items, item))
    if type is not None:
        types = read_types(connection)
        check_declared([type], types)
        conditions.append(events.c.type_key == types[type].key)
    if before is not None:
        conditions.append(dated_before(before))

    if user is None:
        deleted = delete_where(transaction, *conditions)
        remove_empty_users(transaction, users.c.change == transaction.number)
        return deleted

    key = find_key(connection, users, user)
    deleted = delete_where(transaction, events.c.user_key == key, *conditions)
    for owner in find_aliases(transaction, [user]).owners.get(user, ()):
        rows = read_rows(transaction, events.c.user_key == owner, *conditions)
        deleted += remove_origin(transaction, rows, origin_of(user))
    return deleted


def _refuse_merged_users(transaction: Transaction, records: Sequence[Event]) -> None:
    if find_aliases(transaction, {event.user for event in records}).forwarded:
        raise ForbiddenError("user: this id was merged into another user; get a token for them")


def _independent_groups(batches: Sequence[Batch]) -> Iterator[list[Batch]]:
    """Yield runs of batches that can be stored as one, because no two share an identity."""
    group: list[Batch] = []
    taken: set[tuple[str, str, str, str | int]] = set()
    for batch in batches:
        identities = {
            (event.user, event.item, event.type_name, event.id or batch.time_of(event))
            for event in batch.records
        }
        if not taken.isdisjoint(identities):
            yield group
            group = []
            taken = set()
        group.append(batch)
        taken |= identities
    if group:
        yield group


def _store_few_new(
    transaction: Transaction,
    records: Sequence[Event],
    times: Sequence[int],
    types: Mapping[str, EventType],
    arrival: int,
) -> bool:
    """Take a shortcut for the usual request: a few new events, none of them under an alias.

    Returns whether the events were of that kind, and so have been stored.
    """
    user_ids = [event.user for event in records]
    if len(records) > MAX_EVENTS_AS_ROWS or find_aliases(transaction, user_ids).owners:
        return False

    keys_of_items = item_keys(transaction, [event.item for event in records], "present")
    keys_of_users = transaction.user_keys(user_ids)
    rows = [
        EventRow(
            user_key=user_key,
            item_key=item_key,
            time=time,
            type_key=types[event.type_name].key,
            id=event.id or NO_ID,
            weight=event.weight or 1.0,
            rating=event.rating,
            review=event.review or None,
            value=event.value,
            recommendation=event.recommendation,
        )
        for event, user_key, item_key, time in zip(
            records, keys_of_users, keys_of_items, times, strict=True
        )
    ]
    return add_if_new(transaction, rows, arrival)


def _store(
    transaction: Transaction,
    columns: EventColumns,
    types: Mapping[str, EventType],
    mode: WeightMode | None = None,
    arrival: int = UNDATED,
) -> Tally:
    """Give the events' users, items and types their keys, and merge the events in."""
    known_users = transaction.next_user
    known_items = transaction.next_item
    type_keys = np.array([types[name].key for name in columns.type_names], np.int32)
    keys_of_items = np.array(item_keys(transaction, columns.item_ids, "present"), np.int32)
    keyed = replace(columns, item=keys_of_items[columns.item], type=type_keys[columns.type])

    aliases = find_aliases(transaction, columns.user_ids)
    if aliases.owners.keys() - aliases.forwarded.keys():
        merged = _is_merged_already(transaction, keyed, aliases, arrival)
        keyed = keyed.take(~merged).without_unused_users()

    keyed = _with_user_keys(transaction, keyed, aliases)
    certainly_new = (keyed.user >= known_users) | (keyed.item >= known_items)
    tally = merge_events(transaction, keyed, certainly_new, mode, arrival)
    if tally.present and transaction.may_repeat_an_import:
        transaction.reload_users(keyed.user.tolist())
    return replace(tally, present=tally.present + len(columns) - len(keyed))


def _with_user_keys(
    transaction: Transaction, columns: EventColumns, aliases: Aliases
) -> EventColumns:
    """Return the events with keys for users. Those under an alias go to the merged user."""
    keys = np.array(aliases.user_keys(transaction, columns.user_ids), np.int32)
    keyed = replace(columns, user=keys[columns.user])
    if not aliases.forwarded:
        return keyed
    origins = np.array([aliases.origin(id) for id in columns.user_ids], object)
    return replace(keyed, origin=origins[columns.user]).grouped()


def _is_merged_already(
    transaction: Transaction, columns: EventColumns, aliases: Aliases, arrival: int
) -> Mask:
    """Mark the events, under aliases that do not forward, that a merge has already moved."""
    merged = np.zeros(len(columns), np.bool_)
    not_forwarded = aliases.owners.keys() - aliases.forwarded.keys()
    codes = {code: id for code, id in enumerate(columns.user_ids) if id in not_forwarded}
    under_aliases = np.flatnonzero(np.isin(columns.user, list(codes)))

    for code, id in codes.items():
        positions = under_aliases[columns.user[under_aliases] == code]
        for owner in aliases.owners[id]:
            as_owners = replace(columns.take(positions), user=np.full(len(positions), owner))
            stored = {row.identity for row in read_stored(transaction, as_owners, arrival)}
            merged[positions] |= [row.identity in stored for row in rows_of(as_owners)]
    return merged
