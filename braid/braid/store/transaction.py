"""One write to the records: its change number, the keys that it hands out and its stamps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from braid.errors import InvalidError
from braid.records import parse_id
from braid.store.dialects import among, insert
from braid.store.schema import commits, items, state, users
from braid.times import MINUTE, now

REMEMBERED = 10 * MINUTE  # a follower that is further behind than this reloads everything
BEFORE_RESTORE = -1  # A restore follows from no change, and its commit names this as the previous.

_READ_STATE = sa.select(state)
_WRITE_STATE = state.update()
_ADD_COMMIT = commits.insert()
_USER_KEYS = sa.select(users.c.id, users.c.key).where(among(users.c.id, "ids"))
_STAMP_USERS = users.update().where(among(users.c.key, "keys"))
_STAMP_ITEMS = items.update().where(among(items.c.key, "keys"))


@dataclass(frozen=True)
class Tally:
    """What became of the records given. All but `hidden` add up to their number."""

    added: int = 0
    changed: int = 0
    combined: int = 0
    """Folded into another of the same identity in the same batch."""
    present: int = 0
    """Stored just so already."""
    ignored: int = 0
    """Naming an erased user."""
    hidden: int = 0
    """Stored items that the batch lacked."""


class Transaction:
    """Needs the lock on the records, which makes change numbers commit in order."""

    def __init__(self, connection: sa.Connection) -> None:
        stored = connection.execute(_READ_STATE).one()
        self.connection = connection
        self.now = now()
        self.previous: int = stored.number
        # Taken from the clock, so that a restored database does not use a number again.
        self.number = max(self.previous + 1, self.now)
        self.last_erasure: int = stored.last_erasure
        self.erasure_key: bytes = stored.erasure_key
        self.next_user: int = stored.next_user
        self.next_item: int = stored.next_item
        self.event_count: int = stored.event_count
        self.changed = False

    def find_users(self, ids: Iterable[str]) -> dict[str, int]:
        return dict(self.connection.execute(_USER_KEYS, {"ids": list(ids)}).all())

    def user_keys(self, ids: Sequence[str]) -> list[int]:
        """The keys of these users, who are created as needed."""
        keys = self.find_users(ids)
        new = [id for id in dict.fromkeys(ids) if id not in keys]
        keys.update(zip(new, range(self.next_user, self.next_user + len(new)), strict=True))
        insert(self.connection, users, [(keys[id], id, self.number, 0) for id in new])
        self.next_user += len(new)
        self.changed |= bool(new)
        return [keys[id] for id in ids]

    def new_item_key(self) -> int:
        self.next_item += 1
        self.changed = True
        return self.next_item - 1

    def stamp_users(self, keys: Iterable[int], **values: Any) -> None:
        """Followers will fetch these users' new events."""
        self._stamp(_STAMP_USERS, keys, values)

    def reload_users(self, keys: Iterable[int], **values: Any) -> None:
        """Followers will fetch all of these users' events and trust."""
        self.stamp_users(keys, last_reload=self.number, **values)

    def stamp_items(self, keys: Iterable[int], **values: Any) -> None:
        """Followers will fetch these items and their links."""
        self._stamp(_STAMP_ITEMS, keys, values)

    def finish(self) -> int:
        """Record the write, if it changed anything. Returns the database's change number."""
        if not self.changed:
            return self.previous
        counters = ("number", "last_erasure", "next_user", "next_item", "event_count")
        self.connection.execute(_WRITE_STATE, {name: getattr(self, name) for name in counters})
        self.connection.execute(_ADD_COMMIT, {"number": self.number, "previous": self.previous})
        if self.number // MINUTE != self.previous // MINUTE:
            forgotten = commits.c.number < self.number - REMEMBERED
            # A restore's commit stays, so that a training of any length can notice it.
            is_restore = commits.c.previous == BEFORE_RESTORE
            self.connection.execute(commits.delete().where(forgotten, ~is_restore))
        return self.number

    def _stamp(self, update: sa.Update, keys: Iterable[int], values: dict[str, Any]) -> None:
        if distinct := sorted(set(keys)):
            self.connection.execute(update, {"keys": distinct, "change": self.number, **values})
            self.changed = True


def find_key(connection: sa.Connection, table: sa.Table, id: str) -> int | None:
    """The key of the user or item with this id, which may come straight from a request."""
    try:
        query = sa.select(table.c.key).where(table.c.id == parse_id(id))
    except ValueError as error:
        raise InvalidError(str(error)) from None
    return connection.execute(query).scalar()
