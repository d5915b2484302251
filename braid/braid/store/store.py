"""The store, through which all other code uses the database.

Every method blocks, and any thread may call it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import sqlalchemy as sa

from braid.changes import Changes, Events
from braid.errors import BraidError, UnavailableError
from braid.lists.placements import Placements
from braid.measurement.statistics import Measurements
from braid.records import Item, User
from braid.store import feed, readback
from braid.store.cache import Cache
from braid.store.columns import EventColumns
from braid.store.database import Lock
from braid.store.deletions import Deletion, put_deletions, read_deletions
from braid.store.event_parts import WeightMode
from braid.store.event_types import read_types
from braid.store.events import put_columns
from braid.store.items import put_items, put_links
from braid.store.jobs import Jobs
from braid.store.measurements import read_measurements
from braid.store.placements import follow_placements
from braid.store.retention import Purged, purge
from braid.store.schema import state
from braid.store.snapshots import Snapshots
from braid.store.transaction import Tally, Transaction
from braid.store.trust import put_trust
from braid.store.urls import open_database
from braid.store.users import put_users
from braid.store.writes import Write, apply_all

_EXPORTS = {
    "events": readback.export_events,
    "items": readback.export_items,
    "users": readback.export_users,
    "links": readback.export_links,
    "trust": readback.export_trust,
    "deleted": read_deletions,
}


class Committed(NamedTuple):
    number: int
    """A follower that has reached this change number has seen the writes."""
    outcomes: list[int | BraidError]


class Store:
    def __init__(self, url: str, cache_dir: Path | None = None) -> None:
        self.database = open_database(url)
        self.jobs = Jobs(self.database)
        self.snapshots = Snapshots(self.database, Cache(cache_dir))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close idle connections, as one must before forking. Later calls open new ones."""
        self.database.close()

    # Following

    def poll(self, since: int = 0) -> feed.DatabaseStatus:
        with self.database.reading() as connection:
            return feed.read_status(connection, since)

    def changes(self, since: int = 0) -> Changes:
        """Return what was written after a change number. Raises RestoredError if it is unknown."""
        with self.database.reading() as connection:
            return feed.read_changes(connection, since)

    def follow(
        self, since: int, on_answer: Callable[[], object] = lambda: None
    ) -> tuple[feed.DatabaseStatus, Changes | None]:
        """Return `poll` and, if there are any, `changes`, for the cost of one transaction.

        `on_answer` is called between the two, because reading many changes takes long even
        when the database is well.
        """
        with self.database.reading() as connection:
            status = feed.read_status(connection, since)
            on_answer()
            if status.number == since:
                return status, None
            return status, feed.read_changes(connection, since)

    def events_since(self, number: int) -> Events:
        """Return the events that were added or replaced after a change number of any age."""
        with self.database.reading() as connection:
            return feed.read_events_since(connection, number)

    def placements(self, known: Placements | None = None) -> Placements:
        """Return the placements. Given an earlier answer, it reads only what has changed."""
        with self.database.reading() as connection:
            return follow_placements(connection, known)

    def training_data(self) -> Changes:
        """Return all the records at one moment, with their reviews."""
        with self.database.reading() as connection:
            return replace(feed.read_changes(connection, 0), reviews=feed.read_reviews(connection))

    # Writing

    def commit(self, writes: Sequence[Write]) -> Committed:
        """Apply writes in turn in one transaction. One that is refused does not stop the others."""
        with self.database.writing(Lock.RECORDS) as connection:
            transaction = Transaction(connection)
            outcomes = apply_all(transaction, writes)
            number = transaction.finish()

        self._drop_erased_pages(transaction)
        return Committed(number, outcomes)

    def write(self, write: Write) -> int:
        """Commit one write and return its count, or raise the error that refused it."""
        [outcome] = self.commit([write]).outcomes
        if isinstance(outcome, BraidError):
            raise outcome
        return outcome

    def purge(self, periods: Mapping[str, int]) -> Iterator[Purged]:
        """Delete events older than their type's period, one short transaction for each step."""
        return purge(self.database, periods)

    # Importing. Each import is stored whole or not at all, and a dry run only counts.

    def import_events(
        self, events: EventColumns, dry_run: bool = False, mode: WeightMode | None = None
    ) -> Tally:
        """Store events. Without a `mode`, raise ConflictError rather than lower stored weights."""
        staged = events.compacted().grouped().with_undated_summed()
        tally = self._import(lambda transaction: put_columns(transaction, staged, mode), dry_run)
        return replace(tally, combined=tally.combined + len(events) - len(staged))

    def import_items(
        self,
        items: Sequence[Item],
        hide_missing: bool = False,
        dry_run: bool = False,
        max_hidden: float | None = None,
    ) -> Tally:
        """Store items. With `hide_missing`, hide the others.

        Raises ConflictError if that would hide more than the share `max_hidden` of the shown items,
        from 0 to 1, or an unusual share if none is given.
        """
        return self._import(
            lambda transaction: put_items(transaction, items, hide_missing, max_hidden), dry_run
        )

    def import_users(self, users: Sequence[User], dry_run: bool = False) -> Tally:
        return self._import(lambda transaction: put_users(transaction, users), dry_run)

    def import_links(self, pairs: Sequence[tuple[str, str]], dry_run: bool = False) -> Tally:
        return self._import(lambda transaction: put_links(transaction, pairs), dry_run)

    def import_trust(self, pairs: Sequence[tuple[str, str]], dry_run: bool = False) -> Tally:
        return self._import(lambda transaction: put_trust(transaction, pairs), dry_run)

    def import_deleted(self, deletions: Sequence[Deletion], dry_run: bool = False) -> Tally:
        """Repeat another database's deletions, erasures and merges on the records that are here."""
        return self._import(lambda transaction: put_deletions(transaction, deletions), dry_run)

    def _import(self, put: Callable[[Transaction], Tally], dry_run: bool) -> Tally:
        with self.database.writing(Lock.RECORDS) as connection:
            transaction = Transaction(connection, is_import=True)
            tally = put(transaction)
            if dry_run:
                connection.rollback()
                return tally
            transaction.finish()

        self._drop_erased_pages(transaction)
        return tally

    def _drop_erased_pages(self, transaction: Transaction) -> None:
        """After a transaction that erased a user, drop the old pages in the database's log."""
        if transaction.last_erasure == transaction.number:
            with suppress(UnavailableError):  # The erasure itself is done.
                self.database.truncate_log()

    # Reading back

    def counts(self) -> readback.Counts:
        with self.database.reading() as connection:
            return readback.count_records(connection)

    def event_types(self) -> dict[str, float]:
        """Return the strength of each declared event type."""
        with self.database.reading() as connection:
            return {name: type.strength for name, type in read_types(connection).items()}

    def user(self, id: str, limit: int = 1_000, offset: int = 0) -> readback.UserWithEvents:
        """Return a user's attributes, their newest events and whom they trust."""
        with self.database.reading() as connection:
            return readback.read_user(connection, id, limit, offset)

    def export(self, kind: str) -> Iterator[readback.Record]:
        """Yield every record of a kind as it was at one moment, reading a few at a time."""
        with self.database.reading() as connection:
            yield from _EXPORTS[kind](connection)

    def measurements(self, placement: str | None = None, since: int | None = None) -> Measurements:
        """Return what the lists of one placement, or of all, have earned since a day."""
        with self.database.reading() as connection:
            return read_measurements(connection, placement, since)

    # Credentials

    def secret(self) -> bytes:
        """Return the random bytes that this database was given when it was set up."""
        with self.database.reading() as connection:
            return bytes(connection.execute(sa.select(state.c.secret)).scalar_one())

    def admin_key_hash(self) -> str | None:
        with self.database.reading() as connection:
            return connection.execute(sa.select(state.c.admin_key_hash)).scalar()

    def set_admin_key_hash(self, hash: str, replace: bool = True) -> bool:
        """Return whether the hash was stored. Without `replace`, one that exists stays."""
        update = state.update().values(admin_key_hash=hash)
        if not replace:
            update = update.where(state.c.admin_key_hash.is_(None))
        with self.database.writing(Lock.RECORDS) as connection:
            return bool(connection.execute(update).rowcount)
