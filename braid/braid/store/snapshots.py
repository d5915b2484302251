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
from braid.store.feed import ActiveSnapshot, read_status, was_undone
from braid.store.jobs import Claim, age, finish_job, has_id
from braid.store.schema import TABLES_TO_SCRUB, chunks, snapshots
from braid.times import MINUTE

CHUNK_BYTES = 4 * 2**20
KEPT_SNAPSHOTS = 5  # of each model, not counting rejected ones or an older one that is active
KEPT_REJECTED = 2
UPLOAD_TIMEOUT = 10 * MINUTE  # since its last chunk, after which an upload counts as abandoned


class CorruptSnapshotError(BraidError):
    """The stored bytes are not those that were published."""


@dataclass(frozen=True)
class SnapshotInfo:
    id: int
    model: str
    change_number: int
    """The database's change number when the training read its data."""
    checksum: str
    size: int
    created: int
    active: bool
    held: bool
    """Whether it is active by a rollback, which the schedule may not undo."""
    rejected: bool
    """Whether the quality gate refused it, and nobody has activated it since."""
    activation: int
    """A number that grows with each activation of any of the model's snapshots.

    It tells a training, without trusting a clock, whether another snapshot was chosen meanwhile.
    """
    report: dict[str, Any]
    resume: dict[str, Any]


_IS_COMPLETE = snapshots.c.checksum.is_not(None)
_SELECT_SNAPSHOTS = (
    sa.select(*(snapshots.c[field.name] for field in fields(SnapshotInfo)))
    .where(_IS_COMPLETE)
    .order_by(snapshots.c.id.desc())
)


class Snapshots:
    def __init__(self, database: Database, cache: Cache) -> None:
        self._database = database
        self._cache = cache

    def publish(
        self,
        stream: IO[bytes],
        *,
        model: str,
        change_number: int,
        report: Mapping[str, Any],
        resume: Mapping[str, Any] | None = None,
        claim: Claim | None = None,
        active_at_start: SnapshotInfo | None = None,
        rejection: str | None = None,
    ) -> SnapshotInfo:
        """Store the bytes, and then in one transaction show them, activate them and end the job.

        A job passes its `claim`, and a training outside the queue passes the snapshot that was
        active when it began. The new snapshot stays inactive if it would undo a later choice.
        One with a `rejection` also stays inactive, and fails its job with that text.
        """
        insert = snapshots.insert().values(
            model=model,
            change_number=change_number,
            report=report,
            resume=resume or {},
            size=0,
            created=Clock(),
            active=False,
            held=False,
            rejected=bool(rejection),
        )
        with self._database.writing(Lock.TRAINING) as connection:
            id = insert_numbered(connection, insert)

        # After a restore, the id alone could name the upload of another training.
        is_this_upload = sa.and_(
            snapshots.c.id == id, snapshots.c.change_number == change_number, ~_IS_COMPLETE
        )
        needs_scrubbing = False
        try:
            checksum = self._upload(stream, id, is_this_upload)
            with self._database.writing(Lock.TRAINING) as connection:
                if was_undone(connection, change_number):
                    raise ConflictError("the database was restored during training; train again")
                _update_upload(connection, is_this_upload, checksum=checksum)
                if claim:
                    finish_job(connection, claim, id, rejection)

                active = _get_active(connection, model)
                if not rejection and _may_replace(active, claim, active_at_start):
                    _activate(connection, model, id, held=False)
                _prune(connection, model, published=id)

                last_erasure = read_status(connection, 0).last_erasure
                needs_scrubbing = last_erasure > (active.change_number if active else 0)
                return _get(connection, id)
        finally:
            with suppress(UnavailableError):  # the next publication will clean up instead
                self._remove_leftovers(is_this_upload)
                if needs_scrubbing or self._database.is_scrub_unfinished():
                    self._database.scrub(TABLES_TO_SCRUB)

    def all(self) -> list[SnapshotInfo]:
        """Return the snapshots of all models, newest first."""
        with self._database.reading() as connection:
            return _find(connection)

    def get(self, id: int) -> SnapshotInfo:
        with self._database.reading() as connection:
            return _get(connection, id)

    def active(self, model: str) -> SnapshotInfo | None:
        with self._database.reading() as connection:
            return _get_active(connection, model)

    def activate(self, id: int) -> SnapshotInfo:
        """Activate a snapshot. It is held if its model has a newer one that was not rejected."""
        with self._database.writing(Lock.TRAINING) as connection:
            chosen = _get(connection, id)
            if not chosen.active:
                accepted = _find(connection, model=chosen.model, rejected=False)
                held = any(snapshot.id > id for snapshot in accepted)
                _activate(connection, chosen.model, id, held)
            return _get(connection, id)

    def download(self, snapshot: SnapshotInfo | ActiveSnapshot) -> Path:
        """Return the path of a verified copy, which this machine's processes share.

        Open it at once, since the cache drops files that nobody asks for, and never write to it.
        """
        if cached := self._cache.find(snapshot.checksum):
            return cached

        with self._database.reading() as connection:
            _get(connection, snapshot.id)  # raises if it has been pruned
            self._cache.prune({active.checksum for active in _find(connection, active=True)})
            path = self._cache.add(snapshot.checksum, _read_chunks(connection, snapshot.id))
        if path is None:
            raise CorruptSnapshotError(f"snapshot {snapshot.id} is corrupt: its checksum is wrong")
        return path

    def _upload(self, stream: IO[bytes], id: int, is_this_upload: sa.ColumnElement[bool]) -> str:
        """Store the stream and return its checksum.

        Each chunk has a short transaction of its own, so that other writers get their turn.
        """
        digest = hashlib.sha256()
        for position, content in enumerate(iter(lambda: stream.read(CHUNK_BYTES), b"")):
            digest.update(content)
            with self._database.writing(Lock.TRAINING) as connection:
                _update_upload(connection, is_this_upload, size=snapshots.c.size + len(content))
                chunk = {"snapshot": id, "position": position, "content": content}
                connection.execute(chunks.insert(), chunk)
        return digest.hexdigest()

    def _remove_leftovers(self, is_this_upload: sa.ColumnElement[bool]) -> None:
        """Remove the uploads that will never finish, and the chunks of all removed snapshots."""
        is_abandoned = ~_IS_COMPLETE & (age(snapshots.c.created) > UPLOAD_TIMEOUT)
        is_orphan = chunks.c.snapshot.not_in(sa.select(snapshots.c.id))
        find_orphans = sa.select(chunks.c.snapshot, chunks.c.position).where(is_orphan)
        with self._database.writing(Lock.TRAINING) as connection:
            connection.execute(snapshots.delete().where(is_this_upload | is_abandoned))
            orphans = connection.execute(find_orphans).all()

        for id, position in orphans:
            with self._database.writing(Lock.TRAINING) as connection:
                connection.execute(chunks.delete().filter_by(snapshot=id, position=position))


def _find(connection: sa.Connection, **values: object) -> list[SnapshotInfo]:
    """Return the complete snapshots whose columns have these values, newest first."""
    return [SnapshotInfo(*row) for row in connection.execute(_SELECT_SNAPSHOTS.filter_by(**values))]


def _get(connection: sa.Connection, id: int) -> SnapshotInfo:
    row = connection.execute(_SELECT_SNAPSHOTS.where(has_id(snapshots, id))).first()
    if row is None:
        raise NotFoundError(f"there is no snapshot {id}")
    return SnapshotInfo(*row)


def _get_active(connection: sa.Connection, model: str) -> SnapshotInfo | None:
    return next(iter(_find(connection, model=model, active=True)), None)


def _may_replace(
    active: SnapshotInfo | None, claim: Claim | None, active_at_start: SnapshotInfo | None
) -> bool:
    """Return whether a training's snapshot may take the place of the one that is active now.

    No training undoes a rollback that was made after it was asked for. A scheduled one undoes no
    rollback at all, nor a manual training that overtook it.
    """
    if active is None:
        return True

    known = claim.job if claim else active_at_start
    is_unchanged = known is not None and known.activation == active.activation
    if claim and claim.job.scheduled:
        return is_unchanged and not active.held
    return is_unchanged or not active.held


def _activate(connection: sa.Connection, model: str, id: int, held: bool) -> None:
    previous = _get_active(connection, model)
    activation = previous.activation + 1 if previous else 1

    connection.execute(snapshots.update().filter_by(model=model).values(active=False, held=False))
    connection.execute(
        snapshots.update()
        .filter_by(id=id)
        .values(active=True, held=held, rejected=False, activation=activation)
    )


def _update_upload(
    connection: sa.Connection, is_this_upload: sa.ColumnElement[bool], **values: Any
) -> None:
    update = snapshots.update().where(is_this_upload).values(created=Clock(), **values)
    if not connection.execute(update).rowcount:
        raise ConflictError("the snapshot was removed while it was being stored; train again")


def _prune(connection: sa.Connection, model: str, published: int) -> None:
    """Delete a model's old snapshots. Rejected ones are counted apart, and so evict no others."""
    stored = _find(connection, model=model)
    accepted = [snapshot.id for snapshot in stored if not snapshot.rejected]
    rejected = [snapshot.id for snapshot in stored if snapshot.rejected]

    expired = accepted[KEPT_SNAPSHOTS:] + rejected[KEPT_REJECTED:]
    if len(accepted) >= KEPT_SNAPSHOTS:  # a rejected one does not outlive the others of its time
        oldest_kept = accepted[KEPT_SNAPSHOTS - 1]
        expired += [id for id in rejected if id < oldest_kept]

    connection.execute(
        snapshots.delete().where(
            snapshots.c.id.in_(expired), snapshots.c.id != published, ~snapshots.c.active
        )
    )


def _read_chunks(connection: sa.Connection, id: int) -> Iterator[bytes]:
    for position in count():
        query = sa.select(chunks.c.content).filter_by(snapshot=id, position=position)
        content = connection.scalar(query)
        if content is None:
            return
        yield content
