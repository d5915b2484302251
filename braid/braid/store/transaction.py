"""One write to the records: its change number, the keys that it hands out and its stamps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import add
from typing import Any

import sqlalchemy as sa

from braid.errors import InvalidError
from braid.records import parse_id
from braid.store.compiled import Compiled, CompiledQuery
from braid.store.dialects import among, insert
from braid.store.schema import aliases, commits, items, state, users
from braid.times import MINUTE, now

COMMIT_RETENTION = 10 * MINUTE  # a follower that is further behind than this reloads everything
BEFORE_RESTORE = -1  # A restore follows from no change, and its commit names this as the previous.


def _stamping(table: sa.Table) -> sa.Update:
    """Return an update that stamps some keys' rows with a change number, unless theirs is later."""
    number = sa.bindparam("number", type_=sa.BigInteger)
    later = sa.case((table.c.change > number, table.c.change), else_=number)
    return table.update().where(among(table.c.key, "keys")).values(change=later)


_COUNTERS = ("number", "last_erasure", "next_user", "next_item", "event_count")
_READ_STATE = CompiledQuery(sa.select(state))
_WRITE_STATE = Compiled(state.update(), _COUNTERS)
_ADD_COMMIT = Compiled(commits.insert(), ["number", "previous"])
_USER_KEYS = CompiledQuery(sa.select(users.c.id, users.c.key).where(among(users.c.id, "ids")))
_UPDATE_USERS = _stamping(users)
_STAMP_USERS = Compiled(_UPDATE_USERS, [])
_UPDATE_ITEMS = _stamping(items)
_REMOVE_ALIASES = aliases.delete().where(among(aliases.c.user_key, "keys"))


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
    """Naming an erased user, or updating a deleted item."""
    hidden: int = 0
    """Stored items that the batch lacked."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(add, vars(self).values(), vars(other).values()))


class Transaction:
    """The connection must hold the lock on the records, so that change numbers commit in order."""

    def __init__(self, connection: sa.Connection, is_import: bool = False) -> None:
        stored = _READ_STATE.one(connection)
        self.connection = connection
        self.is_import = is_import
        self.now = now()
        self.previous: int = stored.number
        # Taken from the clock, so that a restored database does not use a number again.
        self.number = max(self.previous + 1, self.now)
        self.last_erasure: int = stored.last_erasure
        other_keys = map(bytes.fromhex, (stored.other_erasure_keys or "").split())
        self.erasure_keys: list[bytes] = [stored.erasure_key, *other_keys]
        """The keys that erased ids were hashed under. New erasures use the first."""
        self.first_new_user: int = stored.next_user
        self.next_user: int = stored.next_user
        self.next_item: int = stored.next_item
        self.event_count: int = stored.event_count
        self.pending_import: int = stored.pending_import
        self._last_import: int = stored.last_import
        self.named_items: dict[str, int] = {}
        """The keys of items that are known to be stored, and to be more than cited."""
        self.changed = False

    @property
    def latest(self) -> int:
        """A stamp that no stored one exceeds. It is `number`, except in an `ImportStep`."""
        return max(self.number, self.previous)

    @property
    def has_erased(self) -> bool:
        return self.last_erasure == self.number

    @property
    def was_recently_written(self) -> bool:
        """Whether anything but a large import has changed the records in the last minute."""
        return self.previous > self.now - MINUTE and self.previous != self._last_import

    @property
    def may_repeat_an_import(self) -> bool:
        """Whether a record that a request finds stored may be one that followers have yet to load.

        It must then be stamped as if it were new, so that the next read sees it.
        """
        is_recent = self._last_import > self.now - COMMIT_RETENTION
        return not self.is_import and bool(self.pending_import or is_recent)

    def find_users(self, ids: Iterable[str]) -> dict[str, int]:
        """Return the keys of those users who exist, by their ids."""
        return dict(_USER_KEYS.all(self.connection, ids=list(ids)))

    def user_keys(self, ids: Sequence[str]) -> list[int]:
        """Return the keys of these users, who are created as needed."""
        keys = self.find_users(ids)
        new_ids = [id for id in dict.fromkeys(ids) if id not in keys]
        keys.update((id, key) for key, id in enumerate(new_ids, start=self.next_user))

        rows = [(keys[id], id, self.number, 0) for id in new_ids]
        insert(self.connection, users, ["key", "id", "change", "last_reload"], rows)
        self.next_user += len(new_ids)
        self.changed |= bool(new_ids)
        return [keys[id] for id in ids]

    def new_item_key(self) -> int:
        self.next_item += 1
        self.changed = True
        return self.next_item - 1

    def stamp_users(self, keys: Iterable[int]) -> None:
        """Have followers fetch these users' attributes and new events."""
        if distinct := sorted(set(keys)):
            _STAMP_USERS.run(self.connection, keys=distinct, number=self.number)
            self.changed = True

    def reload_users(self, keys: Iterable[int]) -> None:
        """Have followers fetch all of these users' events and trust."""
        self._stamp(_UPDATE_USERS, keys, last_reload=self.latest)

    def remove_users(self, keys: Sequence[int]) -> None:
        """Remove the ids, attributes and aliases of users who have no events or trust any more."""
        self.connection.execute(_REMOVE_ALIASES, {"keys": list(keys)})
        cleared = dict.fromkeys(["id", "attributes", "attribute_origins"])
        self._stamp(_UPDATE_USERS, keys, last_reload=self.number, **cleared)

    def stamp_items(self, keys: Iterable[int], **values: Any) -> None:
        """Set columns of these items, and have followers fetch them and their links."""
        self._stamp(_UPDATE_ITEMS, keys, **values)

    def note_erasure(self) -> None:
        self.last_erasure = self.number
        self.changed = True

    def finish(self) -> int:
        """Record the write, if it changed anything. Returns the database's change number."""
        if not self.changed:
            return self.previous

        _WRITE_STATE.run(self.connection, **{name: getattr(self, name) for name in _COUNTERS})
        _ADD_COMMIT.run(self.connection, number=self.number, previous=self.previous)

        is_first_of_its_minute = self.number // MINUTE != self.previous // MINUTE
        if is_first_of_its_minute:
            outdated = commits.c.number < self.number - COMMIT_RETENTION
            # A restore's commit stays, so that a training of any length can notice it.
            is_restore = commits.c.previous == BEFORE_RESTORE
            self.connection.execute(commits.delete().where(outdated, ~is_restore))
        return self.number

    def _stamp(self, update: sa.Update, keys: Iterable[int], **values: Any) -> None:
        if distinct := sorted(set(keys)):
            self.connection.execute(update, {"keys": distinct, "number": self.number, **values})
            self.changed = True


class ImportStep(Transaction):
    """A step of the pending import. It takes no change number of its own.

    It stamps users and items with the number that accepted the import, which followers have
    passed. So they go on reading only other writes, and load the whole import once it has ended.
    """

    def __init__(self, connection: sa.Connection, named_items: dict[str, int]) -> None:
        super().__init__(connection, is_import=True)
        self.named_items = named_items
        self.number = self.pending_import

    def finish(self) -> int:
        counters = {name: getattr(self, name) for name in _COUNTERS}
        _WRITE_STATE.run(self.connection, **counters | {"number": self.previous})
        return self.previous


def checked_id(id: str) -> str:
    """Return an id that may have come straight from a request. Raises InvalidError."""
    try:
        return parse_id(id)
    except ValueError as error:
        raise InvalidError(str(error)) from None


def find_key(connection: sa.Connection, table: sa.Table, id: str) -> int | None:
    """Return the key of the user or item with this id, or None if there is none."""
    query = sa.select(table.c.key).where(table.c.id == checked_id(id))
    return connection.execute(query).scalar()
