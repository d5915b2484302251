"""Merging one user into another, as when a visitor signs in."""

from braid.changes import UNDATED
from braid.errors import InvalidError
from braid.store import event_rows
from braid.store.aliases import Alias, add_aliases, aliases_of, find_aliases, origin_of
from braid.store.event_parts import merge_dated
from braid.store.exposures import move_exposures
from braid.store.schema import events
from braid.store.transaction import Transaction, checked_id
from braid.store.trust import move_trust
from braid.store.users import absent_after_erasure, move_attributes


def merge_users(transaction: Transaction, source: str, into: str) -> int:
    """Move all that `source` has to `into`, and make it an alias. Returns the events moved.

    Neither user need exist yet, since a merge can overtake the events that it concerns.
    """
    if checked_id(source) == checked_id(into):
        raise InvalidError("from: a user cannot be merged into themselves")
    if absent_after_erasure(transaction, [source, into]) == {source, into}:
        return 0  # a retry must not bring back the ids of an erased user

    [new_key] = find_aliases(transaction, [into]).user_keys(transaction, [into])
    old_key = transaction.find_users([source]).get(source)
    if old_key == new_key:  # they were merged the other way round
        return 0

    former_keys = [] if old_key is None else [old_key]
    add_aliases(transaction, new_key, [Alias(source, former_keys=former_keys)])
    move_exposures(transaction, source, new_key)
    if old_key is None:
        return 0

    origin = origin_of(source)
    moved = _move_events(transaction, old_key, new_key, origin)
    move_trust(transaction, old_key, new_key, origin)
    move_attributes(transaction, old_key, new_key, origin)
    inherited = [alias for alias in aliases_of(transaction, old_key) if alias.id != into]
    add_aliases(transaction, new_key, inherited)

    transaction.reload_users([new_key])
    transaction.remove_users([old_key])
    return moved


def _move_events(transaction: Transaction, old_key: int, new_key: int, origin: int) -> int:
    """Move events to another user, whose own event stays where both have the same."""
    moving = event_rows.read_rows(transaction, events.c.user_key == old_key)
    old_events = events.alias()
    items = old_events.select().with_only_columns(old_events.c.item_key).filter_by(user_key=old_key)
    rivals = event_rows.read_rows(
        transaction, events.c.user_key == new_key, events.c.item_key.in_(items)
    )
    rival_by_identity = {row.identity: row for row in rivals}

    added = []
    changed = []
    for old_row in moving:
        row = old_row._replace(user_key=new_key)
        parts = [part._replace(origin=part.origin or origin) for part in row.read_parts()]
        rival = rival_by_identity.get(row.identity)
        if rival is None:
            added.append(row.with_parts(parts))
        elif not row.id and row.time != UNDATED:
            changed.append(row.with_parts(merge_dated(rival.read_parts(), parts, mode=None)))

    event_rows.delete_where(transaction, events.c.user_key == old_key)
    event_rows.insert_rows(transaction, added)
    event_rows.replace_rows(transaction, changed)
    return len(moving)
