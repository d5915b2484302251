"""Snapshots as opaque bytes: publishing, activating, pruning and downloading them."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import count
from pathlib import Path
from typing import IO, Any

import sqlalchemy as sa

from braid.errors import BraidError, ConflictError, NotFoundError, UnavailableError
from braid.store.cache import Cache
from braid.store.database import Database, Lock
from braid.store.dialects import Clock, insert_numbered
from braid.store.erasures import TABLES_TO_SCRUB
from braid.store.feed import ActiveSnapshot, read_status, was_undone
from braid.store.jobs import Claim, Job, finish_job, has_id
from braid.store.schema import chunks, snapshots
from braid.times import MINUTE

CHUNK_BYTES = 4 * 2**20
KEPT = 5  # the latest of each model, besides the active one
ABANDONED_AFTER = 10 * MINUTE  # an unfinished upload, since its last chunk


class CorruptSnapshotError(BraidError):
    """The stored bytes are not those that were published."""


@dataclass(frozen=True)
class SnapshotInfo:
    id: int
    model: str
    cut: int
    checksum: str
    size: int
    created: int
    active: bool
    held: bool
    report: dict[str, Any]
    resume: dict[str, Any]


_COMPLETE = snapshots.c.checksum.is_not(None)
_PUBLISHED = sa.select(*(snapshots.c[f.name] for f in fields(SnapshotInfo))).where(_COMPLETE)


class Snapshots:
    def __init__(self, database: Database, cache: Cache) -> None:
        self._database = database
        self._cache = cache

    def publish(
        self,
        stream: IO[bytes],
        *,
        model: str,
        cut: int,
        report: Mapping[str, Any],
        resume: Mapping[str, Any] | None = None,
        claim: Claim | None = None,
        rejection: str | None = None,
    ) -> SnapshotInfo:
        """Store the bytes, then in one step show them, activate them and end the claim's job.

        A snapshot with a `rejection` is kept inactive and fails its job with that text. That of
        a scheduled job stays inactive if someone has chosen another.
        """
        given = {"model": model, "cut": cut, "report": report, "resume": resume or {}}
        empty = snapshots.insert().values(
            **given, size=0, created=Clock(), active=False, held=False
        )
        with self._database.writing(Lock.TRAINING) as connection:
            id = insert_numbered(connection, empty)
        unfinished = (snapshots.c.id == id) & (snapshots.c.cut == cut) & ~_COMPLETE
        needs_scrubbing = False
        try:
            checksum = self._upload(stream, id, unfinished)
            with self._database.writing(Lock.TRAINING) as connection:
                if was_undone(connection, cut):
                    raise ConflictError("the database was restored during training; train again")
                _continue_upload(connection, unfinished, checksum=checksum)
                if claim:
                    finish_job(connection, claim, id, rejection)
                current = _active(connection, model)
                if not rejection and not (claim and current and _gives_way(claim.job, current)):
                    _activate(connection, model, id, held=False)
                published = _get(connection, id)
                _prune(connection, model, id)
                last_erasure = read_status(connection, 0).last_erasure
                needs_scrubbing = last_erasure > (current.cut if current else 0)
            return published
        finally:
            with suppress(UnavailableError):  # the next publication will sweep instead
                self._sweep(unfinished)
                if needs_scrubbing or self._database.is_scrub_unfinished():
                    self._database.scrub(TABLES_TO_SCRUB)

    def all(self) -> list[SnapshotInfo]:
        """Newest first."""
        with self._database.reading() as connection:
            rows = connection.execute(_PUBLISHED.order_by(snapshots.c.id.desc()))
            return [SnapshotInfo(*row) for row in rows]

    def get(self, id: int) -> SnapshotInfo:
        with self._database.reading() as connection:
            return _get(connection, id)

    def active(self, model: str) -> SnapshotInfo | None:
        with self._database.reading() as connection:
            return _active(connection, model)

    def activate(self, id: int) -> SnapshotInfo:
        """Going back to an older snapshot holds it against scheduled retraining."""
        with self._database.writing(Lock.TRAINING) as connection:
            chosen = _get(connection, id)
            if not chosen.active:
                current = _active(connection, chosen.model)
                _activate(connection, chosen.model, id, held=bool(current and id < current.id))
            return _get(connection, id)

    def download(self, snapshot: SnapshotInfo | ActiveSnapshot) -> Path:
        """A verified copy that this machine's processes share. Open it at once; do not write."""
        path = self._cache.find(snapshot.checksum)
        if path is None:
            with self._database.reading() as connection:
                _get(connection, snapshot.id)
                self._cache.prune({s.checksum for s in read_status(connection, 0).active.values()})
                path = self._cache.add(snapshot.checksum, _read_chunks(connection, snapshot.id))
        if path is None:
            raise CorruptSnapshotError(f"snapshot {snapshot.id} is corrupt: its checksum is wrong")
        return path

    def _upload(self, stream: IO[bytes], id: int, unfinished: sa.ColumnElement[bool]) -> str:
        """One short transaction for each chunk, so that other writers get their turn."""
        digest = hashlib.sha256()
        for position, content in enumerate(iter(lambda: stream.read(CHUNK_BYTES), b"")):
            digest.update(content)
            with self._database.writing(Lock.TRAINING) as connection:
                _continue_upload(connection, unfinished, size=snapshots.c.size + len(content))
                chunk = {"snapshot": id, "position": position, "content": content}
                connection.execute(chunks.insert(), chunk)
        return digest.hexdigest()

    def _sweep(self, unfinished: sa.ColumnElement[bool]) -> None:
        """Remove uploads that will never finish, then the chunks of all removed snapshots."""
        abandoned = ~_COMPLETE & (snapshots.c.created < Clock() - ABANDONED_AFTER)
        orphaned = chunks.c.snapshot.not_in(sa.select(snapshots.c.id))
        with self._database.writing(Lock.TRAINING) as connection:
            connection.execute(snapshots.delete().where(unfinished | abandoned))
            orphans = connection.execute(
                sa.select(chunks.c.snapshot, chunks.c.position).where(orphaned)
            ).all()
        for id, position in orphans:
            with self._database.writing(Lock.TRAINING) as connection:
                connection.execute(chunks.delete().filter_by(snapshot=id, position=position))


def _get(connection: sa.Connection, id: int) -> SnapshotInfo:
    row = connection.execute(_PUBLISHED.where(has_id(snapshots, id))).first()
    if row is None:
        raise NotFoundError(f"there is no snapshot {id}")
    return SnapshotInfo(*row)


def _active(connection: sa.Connection, model: str) -> SnapshotInfo | None:
    row = connection.execute(_PUBLISHED.filter_by(model=model, active=True)).first()
    return SnapshotInfo(*row) if row else None


def _gives_way(job: Job, active: SnapshotInfo) -> bool:
    """The schedule undoes neither a rollback nor a training by hand that overtook it."""
    return job.scheduled and (active.held or active.created > job.created)


def _activate(connection: sa.Connection, model: str, id: int, held: bool) -> None:
    connection.execute(snapshots.update().filter_by(model=model).values(active=False, held=False))
    connection.execute(snapshots.update().filter_by(id=id).values(active=True, held=held))


def _continue_upload(
    connection: sa.Connection, unfinished: sa.ColumnElement[bool], **values: Any
) -> None:
    update = snapshots.update().where(unfinished).values(created=Clock(), **values)
    if not connection.execute(update).rowcount:
        raise ConflictError("the snapshot was removed while it was being stored; train again")


def _prune(connection: sa.Connection, model: str, newest: int) -> None:
    spare = (snapshots.c.model == model) & _COMPLETE & (snapshots.c.id != newest)
    latest = sa.select(snapshots.c.id).where(spare).order_by(snapshots.c.id.desc()).limit(KEPT - 1)
    kept = connection.scalars(latest).all()
    connection.execute(
        snapshots.delete().where(spare, ~snapshots.c.active, snapshots.c.id.not_in(kept))
    )


def _read_chunks(connection: sa.Connection, id: int) -> Iterator[bytes]:
    for position in count():
        query = sa.select(chunks.c.content).filter_by(snapshot=id, position=position)
        if (content := connection.scalar(query)) is None:
            return
        yield content
