"""Deleting old events, and the users of whom nothing is left."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from braid.changes import UNDATED
from braid.store.database import Database, Lock
from braid.store.event_rows import delete_where
from braid.store.event_types import read_types
from braid.store.exposures import purge_viewers
from braid.store.schema import aliases, commits, events, state, trust, users
from braid.store.transaction import Transaction
from braid.times import now

USERS_PER_STEP = 1_000
EVENTS_PER_STEP = 20_000  # a step ends with the user who reaches this


class Purged(NamedTuple):
    events: int = 0
    users: int = 0


def dated_before(time: int) -> sa.ColumnElement[bool]:
    """Return the condition that an event is earlier than a time. An undated event never is."""
    return events.c.time.between(UNDATED + 1, time - 1)


def remove_empty_users(
    transaction: Transaction, among_users: sa.ColumnElement[bool], idle_since: int = 0
) -> int:
    """Remove the users who have no events, attributes or trust, and return how many they were.

    A user with aliases may be waiting for events, and so goes only if unchanged since `idle_since`.
    """
    keys = transaction.connection.scalars(_empty_users(idle_since).where(among_users)).all()
    transaction.remove_users(keys)
    return len(keys)


def purge(database: Database, periods: Mapping[str, int]) -> Iterator[Purged]:
    """Delete the events that are older than their type's period, and then the users left empty.

    Each step of the iterator takes a few users in one short transaction, and yields what went.
    """
    with database.reading() as connection:
        types = read_types(connection)
        user_count = connection.execute(sa.select(state.c.next_user)).scalar_one()

    started = now()
    idle_since = started - max(periods.values())
    is_expired = sa.or_(
        sa.false(),
        *(
            (events.c.type_key == types[name].key) & dated_before(started - period)
            for name, period in periods.items()
            if name in types
        ),
    )

    first = 0
    while first < user_count:
        with database.reading() as connection:
            last, has_work = _plan_step(connection, first, is_expired, idle_since)

        purged = Purged()
        if has_work:
            with database.writing(Lock.RECORDS) as connection:
                transaction = Transaction(connection)
                in_step = users.c.key.between(first, last)
                connection.execute(users.delete().where(in_step, _is_forgettable()))
                purged = Purged(
                    delete_where(transaction, events.c.user_key.between(first, last), is_expired),
                    remove_empty_users(transaction, in_step, idle_since),
                )
                transaction.finish()
        yield purged
        first = last + 1

    for _ in purge_viewers(database, idle_since):
        yield Purged()


def _plan_step(
    connection: sa.Connection, first: int, is_expired: sa.ColumnElement[bool], idle_since: int
) -> tuple[int, bool]:
    """Return the last user key of the step that begins at `first`, and whether it has any work."""
    keys = sa.select(users.c.key).where(users.c.key >= first).order_by(users.c.key)
    last = connection.scalar(keys.offset(USERS_PER_STEP - 1).limit(1))
    if last is None:
        last = max(first, connection.execute(sa.select(state.c.next_user)).scalar_one())

    expired_by_user = (
        sa.select(events.c.user_key, sa.func.count())
        .where(events.c.user_key.between(first, last), is_expired)
        .group_by(events.c.user_key)
        .order_by(events.c.user_key)
    )
    expired = 0
    for key, count in connection.execute(expired_by_user).all():
        expired += count
        if expired >= EVENTS_PER_STEP:
            return key, True

    in_step = users.c.key.between(first, last)
    any_empty = _empty_users(idle_since).where(in_step).exists()
    any_forgettable = sa.exists().where(in_step, _is_forgettable())
    return last, bool(expired or connection.scalar(sa.select(any_empty | any_forgettable)))


def _empty_users(idle_since: int) -> sa.Select[int]:
    is_theirs = aliases.c.user_key == users.c.key
    other = aliases.alias()
    is_shared = (other.c.id == aliases.c.id) & (other.c.user_key != aliases.c.user_key)
    return sa.select(users.c.key).where(
        users.c.id.is_not(None),
        users.c.attributes.is_(None),
        ~sa.exists().where(events.c.user_key == users.c.key),
        ~sa.exists().where(trust.c.source == users.c.key),
        ~sa.exists().where(trust.c.target == users.c.key),
        ~sa.exists().where(is_theirs) | (users.c.change < idle_since),
        # Without this user, a shared device would start to forward to the other.
        ~sa.exists().where(is_theirs, is_shared),
    )


def _is_forgettable() -> sa.ColumnElement[bool]:
    """Return the condition that a user is gone, and that every follower knows it.

    The last key's row stays, so that a full read still tells how many keys there are.
    """
    followable = commits.c.previous > 0  # The others lead to a full read anyway.
    oldest_followable = (
        sa.select(sa.func.min(commits.c.previous)).where(followable).scalar_subquery()
    )
    last_key = sa.select(state.c.next_user - 1).scalar_subquery()
    return users.c.id.is_(None) & (users.c.change <= oldest_followable) & (users.c.key < last_key)
