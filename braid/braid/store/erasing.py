"""Erasing users, when that is asked for or when an import tells of an erasure elsewhere."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from braid.store.aliases import aliases_of, find_aliases, origin_of
from braid.store.edges import remove_edges, remove_edges_of
from braid.store.erasures import (
    Erasure,
    digest_of,
    erasure_times,
    happened_since,
    remember_erasures,
)
from braid.store.event_rows import delete_where, insert_rows, read_rows, remove_origin
from braid.store.exposures import erase_exposures
from braid.store.schema import aliases, events, trust, users, viewers
from braid.store.transaction import Transaction, checked_id
from braid.store.users import remove_attributes_from
from braid.times import DAY

MAX_ZONE_SKEW = DAY  # local times that are sent without their zone run ahead of UTC


class _Person(NamedTuple):
    """What erasing one id reaches."""

    ids: set[str]
    """The id itself, and the aliases that are this person's alone."""
    shared_ids: set[str]
    keys: list[int]
    """The users who have one of `ids`."""
    merged_into: list[int]
    """The other users of whom the id is an alias."""


def erase_user(transaction: Transaction, id: str) -> bool:
    """Erase all that came under an id or its aliases. Returns whether the id was known.

    The erasure is remembered either way, since a file may yet bring the user's records.
    """
    person = _find_person(transaction, checked_id(id))
    latest_ahead = sa.select(sa.func.max(events.c.time)).where(
        events.c.user_key.in_(person.keys + person.merged_into),
        events.c.time.between(transaction.now, transaction.now + MAX_ZONE_SKEW),
    )
    time = transaction.connection.scalar(latest_ahead) or transaction.now

    # An earlier erasure may be dated ahead. A restore knows this one as new only if it is later.
    for earlier in erasure_times(transaction, person.ids).values():
        time = max(time, earlier + 1)

    _erase(transaction, id, person, time, sa.false())
    return bool(person.keys or person.merged_into)


def apply_erasures(transaction: Transaction, erasures: Iterable[Erasure]) -> int:
    """Take over another database's erasures, and erase the stored users whom they name.

    Events from after an erasure stay, under a new user. Returns how many erasures were new here.
    """
    new = remember_erasures(transaction, erasures)
    if not new:
        return 0

    user_ids = sa.select(users.c.id).where(users.c.id.is_not(None))
    stored_ids = user_ids.union(sa.select(aliases.c.id), sa.select(viewers.c.user_id))
    for id in transaction.connection.scalars(stored_ids).all():
        digests = (digest_of(key, id) for key in transaction.erasure_keys)
        time = max((new[digest] for digest in digests if digest in new), default=None)
        if time is None:
            continue

        # Change numbers come from the clock, so they tell when a row was stored.
        is_later = happened_since(transaction, events.c.time, time) & (events.c.change > time)
        key = transaction.find_users([id]).get(id)
        later_rows = read_rows(transaction, events.c.user_key == key, is_later)
        _erase(transaction, id, _find_person(transaction, id), time, is_later)
        if later_rows:
            [new_key] = transaction.user_keys([id])
            insert_rows(transaction, [row._replace(user_key=new_key) for row in later_rows])
    return len(new)


def _find_person(transaction: Transaction, id: str) -> _Person:
    ids: set[str] = set()
    shared_ids: set[str] = set()
    keys: list[int] = []

    waiting = {id}
    while waiting:
        ids |= waiting
        found = list(transaction.find_users(waiting).values())
        keys += found
        their_aliases = {alias for key in found for alias in aliases_of(transaction, key)}
        shared_ids |= find_aliases(transaction, their_aliases).shared
        waiting = their_aliases - shared_ids - ids

    owners = find_aliases(transaction, [id]).owners.get(id, ())
    return _Person(ids, shared_ids, keys, [key for key in owners if key not in keys])


def _erase(
    transaction: Transaction, id: str, person: _Person, time: int, spared: sa.ColumnElement[bool]
) -> None:
    """Erase a person as of a time. Of the events that other users got, the `spared` ones stay."""
    erasure_key = transaction.erasure_keys[0]
    digests = [digest_of(erasure_key, own_id) for own_id in person.ids]
    digests += [digest_of(erasure_key, alias, shared=True) for alias in person.shared_ids]
    remember_erasures(transaction, [Erasure(digest, time, erasure_key) for digest in digests])
    transaction.note_erasure()

    origin = origin_of(id)
    for key in person.merged_into:
        rows = read_rows(
            transaction, events.c.user_key == key, events.c.parts.is_not(None), ~spared
        )
        remove_origin(transaction, rows, origin)
        remove_attributes_from(transaction, key, origin)
        remove_edges(transaction, trust, trust.c.source == key, trust.c.source_origin == origin)
        remove_edges(transaction, trust, trust.c.target == key, trust.c.target_origin == origin)
    transaction.connection.execute(aliases.delete().filter_by(id=id))
    erase_exposures(transaction, person.ids, origin)

    for key in person.keys:
        delete_where(transaction, events.c.user_key == key)
        remove_edges_of(transaction, trust, key)
    transaction.remove_users(person.keys)
