"""Trust between users, and merging and erasing them."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from braid.errors import InvalidError, NotFoundError
from braid.store.aliases import add_aliases, pop_aliases
from braid.store.edges import add_edges, remove_edges_of
from braid.store.erasures import erasure_times, remember_erasure
from braid.store.events import remove_events
from braid.store.schema import events, trust, users
from braid.store.transaction import Tally, Transaction, find_key


def put_trust(transaction: Transaction, pairs: Sequence[tuple[str, str]], live: bool) -> Tally:
    """Trust has no date, so of an erased user only `live` trust counts, once they are back."""
    erased = set(erasure_times(transaction, {id for pair in pairs for id in pair}))
    if live and erased:
        erased -= transaction.find_users(erased).keys()
    welcome = [pair for pair in pairs if erased.isdisjoint(pair)]
    keys = transaction.user_keys([id for pair in welcome for id in pair])
    tally = add_edges(transaction, trust, zip(keys[::2], keys[1::2], strict=True))
    return replace(tally, ignored=len(pairs) - len(welcome))


def merge_users(transaction: Transaction, source: str, into: str) -> int:
    """Move events and trust, and make `source` an alias. Returns the number of events moved."""
    if source == into:
        raise InvalidError("from: a user cannot be merged into themselves")
    old = find_key(transaction.connection, users, source)
    if old is None:  # a visitor who did nothing, or a request that was sent twice
        return 0
    [new] = transaction.user_keys([into])
    twin = events.alias()
    doubled = sa.exists().where(
        twin.c.user_key == new,
        *(twin.c[name] == events.c[name] for name in ("item_key", "time", "type_key")),
    )
    moved = remove_events(transaction, events.c.user_key == old, doubled)
    moved += transaction.connection.execute(
        events.update().where(events.c.user_key == old).values(user_key=new)
    ).rowcount
    edges = [
        (new if truster == old else truster, new if trusted == old else trusted)
        for truster, trusted in remove_edges_of(transaction, trust, old)
    ]
    add_edges(transaction, trust, (edge for edge in edges if edge != (new, new)))
    add_aliases(transaction, ((new, id) for id in [source, *pop_aliases(transaction, old)]))
    transaction.reload_users([new])
    transaction.reload_users([old], id=None)
    return moved


def erase_user(transaction: Transaction, id: str) -> None:
    """With their aliases, under which a file may have brought their events in again."""
    known_user(transaction.connection, id)
    ids, waiting = set[str](), {id}
    while waiting:
        ids |= waiting
        keys = transaction.find_users(waiting).values()
        waiting = {alias for key in keys for alias in pop_aliases(transaction, key)} - ids
    keys = transaction.find_users(ids).values()
    remember_erasure(transaction, ids, keys)
    for key in keys:
        remove_events(transaction, events.c.user_key == key)
        remove_edges_of(transaction, trust, key)
        transaction.reload_users([key], id=None)


def known_user(connection: sa.Connection, id: str) -> int:
    key = find_key(connection, users, id)
    if key is None:
        raise NotFoundError(f"there is no user {id!r}")
    return key
