"""The store, through which all other code uses the database.

Every method blocks, and any thread may call it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import sqlalchemy as sa
from pydantic import BaseModel

from braid.changes import Changes, Events, StoredItem
from braid.errors import BraidError
from braid.lists.placements import Placements
from braid.measurement.statistics import Measurements
from braid.records import Item
from braid.store import feed, readback
from braid.store.blocks import Block, plan_events, plan_items, plan_records
from braid.store.cache import Cache
from braid.store.columns import EventColumns
from braid.store.database import Lock
from braid.store.event_parts import WeightMode
from braid.store.event_types import read_types
from braid.store.imports import Imports, fingerprint_of
from braid.store.jobs import Jobs
from braid.store.kinds import KINDS
from braid.store.measurements import read_measurements
from braid.store.placements import follow_placements
from braid.store.retention import Purged, purge
from braid.store.schema import state
from braid.store.snapshots import Snapshots
from braid.store.transaction import Tally, Transaction
from braid.store.urls import open_database
from braid.store.writes import Write, apply_all


class Committed(NamedTuple):
    number: int
    """A follower that has reached this change number has seen the writes."""
    outcomes: list[int | BraidError]


class Store:
    def __init__(self, url: str, cache_dir: Path | None = None) -> None:
        self.database = open_database(url)
        self.imports = Imports(self.database)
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

    def changes_with_imports(self, since: int, settled: int) -> tuple[Changes, int]:
        """Return what a follower at `since` lacks if it has all imports only up to `settled`.

        The second value is the follower's next `settled`.
        """
        with self.database.reading() as connection:
            changes = feed.read_changes(connection, since, back_to=settled)
            return changes, feed.read_status(connection, since).settled

    def items(self, keys: Sequence[int]) -> list[StoredItem]:
        with self.database.reading() as connection:
            return feed.read_items(connection, keys)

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
        with self.imports.reading_whole() as connection:
            return replace(feed.read_changes(connection, 0), reviews=feed.read_reviews(connection))

    # Writing

    def commit(self, writes: Sequence[Write]) -> Committed:
        """Apply writes in turn in one transaction. One that is refused does not stop the others."""
        with self.database.writing(Lock.RECORDS) as connection:
            transaction = Transaction(connection)
            outcomes = apply_all(transaction, writes)
            number = transaction.finish()

        if transaction.has_erased:
            self.database.truncate_log()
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
        fingerprint = fingerprint_of(Block("events", staged)) if mode == "add" else None
        plan = partial(plan_events, events=staged, mode=mode)
        tally = self.imports.run(plan, len(staged), dry_run, fingerprint)
        return tally + Tally(combined=len(events) - len(staged))

    def import_items(
        self,
        items: Sequence[Item],
        dry_run: bool = False,
        hide_missing: bool = False,
        max_hidden: float | None = None,
    ) -> Tally:
        """Store items. With `hide_missing`, hide the others, up to the share `max_hidden`."""
        plan = partial(plan_items, items=items, hide_missing=hide_missing, max_hidden=max_hidden)
        return self.imports.run(plan, len(items), dry_run)

    def import_records(
        self, kind: str, records: Sequence[BaseModel], dry_run: bool = False
    ) -> Tally:
        """Store records of any of the other `KINDS`."""
        plan = partial(plan_records, kind=kind, records=records)
        return self.imports.run(plan, len(records), dry_run)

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
        with self.imports.reading_whole() as connection:
            yield from KINDS[kind].export(connection)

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
