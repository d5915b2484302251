"""The one door to the database. Every method blocks, and any thread may call it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import sqlalchemy as sa

from braid.changes import Changes
from braid.errors import BraidError, UnavailableError
from braid.records import Item
from braid.store import feed, readback
from braid.store.cache import Cache
from braid.store.columns import EventColumns
from braid.store.database import Lock
from braid.store.deletions import Deletion, put_deletions, read_deletions
from braid.store.event_types import read_types
from braid.store.events import put_columns
from braid.store.items import put_items, put_links
from braid.store.jobs import Jobs
from braid.store.schema import state
from braid.store.snapshots import Snapshots
from braid.store.transaction import Tally, Transaction
from braid.store.urls import open_database
from braid.store.users import put_trust
from braid.store.writes import Write, apply_all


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
        """What was written after a change number. Raises RestoredError if that is unknown."""
        with self.database.reading() as connection:
            return feed.read_changes(connection, since)

    def training_data(self) -> Changes:
        """Everything, with reviews, at one moment."""
        with self.database.reading() as connection:
            return replace(feed.read_changes(connection, 0), reviews=feed.read_reviews(connection))

    # Writing

    def commit(self, writes: Sequence[Write]) -> Committed:
        """Apply writes in turn in one transaction. One that is refused does not stop the others."""
        with self.database.writing(Lock.RECORDS) as connection:
            transaction = Transaction(connection)
            outcomes = apply_all(transaction, writes)
            number = transaction.finish()
        if transaction.last_erasure == transaction.number:
            with suppress(UnavailableError):  # the erasure itself is done
                self.database.truncate_log()
        return Committed(number, outcomes)

    def write(self, write: Write) -> int:
        [outcome] = self.commit([write]).outcomes
        if isinstance(outcome, BraidError):
            raise outcome
        return outcome

    def import_events(self, events: EventColumns, dry_run: bool = False) -> Tally:
        staged = events.compacted().combined()
        tally = self._import(lambda transaction: put_columns(transaction, staged), dry_run)
        return replace(tally, combined=len(events) - len(staged))

    def import_items(
        self, items: Sequence[Item], hide_missing: bool = False, dry_run: bool = False
    ) -> Tally:
        return self._import(
            lambda transaction: put_items(transaction, items, hide_missing), dry_run
        )

    def import_links(self, pairs: Sequence[tuple[str, str]], dry_run: bool = False) -> Tally:
        return self._import(lambda transaction: put_links(transaction, pairs), dry_run)

    def import_trust(self, pairs: Sequence[tuple[str, str]], dry_run: bool = False) -> Tally:
        return self._import(lambda transaction: put_trust(transaction, pairs, live=False), dry_run)

    def import_deleted(self, deletions: Sequence[Deletion], dry_run: bool = False) -> Tally:
        return self._import(lambda transaction: put_deletions(transaction, deletions), dry_run)

    def _import(self, merge: Callable[[Transaction], Tally], dry_run: bool) -> Tally:
        with self.database.writing(Lock.RECORDS) as connection:
            transaction = Transaction(connection)
            tally = merge(transaction)
            if dry_run:
                connection.rollback()
            else:
                transaction.finish()
        return tally

    # Reading back

    def counts(self) -> readback.Counts:
        with self.database.reading() as connection:
            return readback.count_records(connection)

    def event_types(self) -> dict[str, float]:
        with self.database.reading() as connection:
            return {name: type.strength for name, type in read_types(connection).items()}

    def user(self, id: str, limit: int = 1_000) -> readback.Record:
        """The user's newest events, with reviews, and whom they trust."""
        with self.database.reading() as connection:
            return readback.read_user(connection, id, limit)

    def export(self, kind: readback.Kind | Literal["deleted"]) -> Iterator[readback.Record]:
        """Every record of a kind at one moment, a few at a time."""
        with self.database.reading() as connection:
            if kind == "deleted":
                yield from read_deletions(connection)
            else:
                yield from readback.read_all(connection, kind)

    # The admin key

    def admin_key_hash(self) -> str | None:
        with self.database.reading() as connection:
            return connection.execute(sa.select(state.c.admin_key_hash)).scalar()

    def set_admin_key_hash(self, hash: str, replace: bool = True) -> bool:
        """Returns whether it was stored: without `replace`, a key that exists stays."""
        update = state.update().values(admin_key_hash=hash)
        if not replace:
            update = update.where(state.c.admin_key_hash.is_(None))
        with self.database.writing(Lock.RECORDS) as connection:
            return bool(connection.execute(update).rowcount)
