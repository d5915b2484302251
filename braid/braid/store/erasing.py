"""Erasing users, when that is asked for or when an import tells of an erasure elsewhere."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from braid.errors import ConflictError
from braid.store.aliases import Alias, aliases_of, find_aliases, origin_of
from braid.store.edges import remove_edges, remove_edges_of
from braid.store.erasures import (
    Erasure,
    digest_of,
    digest_of_visit,
    erasure_times,
    happened_since,
    remember_erasures,
)
from braid.store.event_rows import EventRow, delete_where, insert_rows, read_rows, remove_origin
from braid.store.exposures import erase_exposures
from braid.store.schema import aliases, events, trust, users, viewers
from braid.store.transaction import Transaction, checked_id
from braid.store.users import remove_attributes_from
from braid.times import DAY

MAX_ZONE_SKEW = DAY  # local times that are sent without their zone run ahead of UTC

_OTHER_IDS = sa.select(aliases.c.id).union(sa.select(viewers.c.user_id))


class _Person(NamedTuple):
    """What erasing one id reaches."""

    ids: set[str]
    """The id itself, and the aliases that are this person's alone."""
    shared_aliases: list[Alias]
    keys: list[int]
    """The users who have one of `ids`."""
    merged_into: list[int]
    """The other users of whom the id is an alias."""


def erase_user(transaction: Transaction, id: str) -> bool:
    """Erase all that came under an id or its aliases. Returns whether the id was known.

    The erasure is remembered either way, since a file may yet bring the user's records.
    """
    person = _find_person(transaction, checked_id(id))
    _refuse_untraced_alias(transaction, id, person.merged_into)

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

    user_keys = sa.select(users.c.id, users.c.key).where(users.c.id.is_not(None))
    stored: dict[str, int | None] = dict.fromkeys(transaction.connection.scalars(_OTHER_IDS))
    stored.update(transaction.connection.execute(user_keys).all())

    for id, key in stored.items():
        digests = (digest_of(secret, id) for secret in transaction.erasure_keys)
        if (time := _latest(new, digests)) is not None:
            later_rows = _rows_since(transaction, id, time)
            _erase(
                transaction, id, _find_person(transaction, id), time, _is_later(transaction, time)
            )
            _give_to_new_user(transaction, id, later_rows)
        elif key is not None:
            digests = (digest_of_visit(secret, id, key) for secret in transaction.erasure_keys)
            if (time := _latest(new, digests)) is not None:
                later_rows = _rows_since(transaction, id, time)
                erase_exposures(transaction, [id])
                _remove_users(transaction, [key])
                _give_to_new_user(transaction, id, later_rows)
    return len(new)


def _latest(times: Mapping[str, int], digests: Iterable[str]) -> int | None:
    """Return the latest time of those hashes that have one."""
    return max((times[digest] for digest in digests if digest in times), default=None)


def _is_later(transaction: Transaction, time: int) -> sa.ColumnElement[bool]:
    """Return the condition that an event happened, and was stored, after an erasure."""
    was_stored_later = events.c.change > time  # Change numbers come from the clock.
    return sa.and_(was_stored_later, happened_since(transaction, events.c.time, time))


def _rows_since(transaction: Transaction, id: str, time: int) -> list[EventRow]:
    key = transaction.find_users([id]).get(id)
    return read_rows(transaction, events.c.user_key == key, _is_later(transaction, time))


def _give_to_new_user(transaction: Transaction, id: str, rows: Sequence[EventRow]) -> None:
    if rows:
        [key] = transaction.user_keys([id])
        insert_rows(transaction, [row._replace(user_key=key) for row in rows])


def _refuse_untraced_alias(transaction: Transaction, id: str, owners: Sequence[int]) -> None:
    """Raise ConflictError if records that came under an alias cannot be found among a user's."""
    for key in owners:
        if any(alias.id == id and not alias.is_traced for alias in aliases_of(transaction, key)):
            owner = transaction.connection.scalar(sa.select(users.c.id).filter_by(key=key))
            raise ConflictError(
                f"{id!r} was merged into {owner!r} by Braid 0.1.0 or in another database, so "
                f"their records cannot be told apart. Nothing was erased; erase {owner!r}"
            )


def _find_person(transaction: Transaction, id: str) -> _Person:
    ids: set[str] = set()
    shared_aliases: list[Alias] = []
    keys: list[int] = []

    waiting = {id}
    while waiting:
        ids |= waiting
        found = list(transaction.find_users(waiting).values())
        keys += found
        their_aliases = [alias for key in found for alias in aliases_of(transaction, key)]
        alias_ids = {alias.id for alias in their_aliases}
        shared_ids = find_aliases(transaction, alias_ids).shared
        shared_aliases += [alias for alias in their_aliases if alias.id in shared_ids]
        waiting = alias_ids - shared_ids - ids

    owners = find_aliases(transaction, [id]).owners.get(id, ())
    return _Person(ids, shared_aliases, keys, [key for key in owners if key not in keys])


def _erase(
    transaction: Transaction, id: str, person: _Person, time: int, spared: sa.ColumnElement[bool]
) -> None:
    """Erase a person as of a time. Of the events that other users got, the `spared` ones stay."""
    secret = transaction.erasure_keys[0]
    digests = [digest_of(secret, own_id) for own_id in person.ids]
    for alias in person.shared_aliases:
        digests.append(digest_of(secret, alias.id, shared=True))
        digests += [digest_of_visit(secret, alias.id, key) for key in alias.former_keys]
    remember_erasures(transaction, [Erasure(digest, time, secret) for digest in digests])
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
    _remove_users(transaction, person.keys)


def _remove_users(transaction: Transaction, keys: Sequence[int]) -> None:
    for key in keys:
        delete_where(transaction, events.c.user_key == key)
        remove_edges_of(transaction, trust, key)
    transaction.remove_users(keys)
