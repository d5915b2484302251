"""The queue of training jobs."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from braid.errors import ConflictError, NotFoundError
from braid.store.database import Database, Lock
from braid.store.dialects import Clock, insert_numbered
from braid.store.schema import jobs, snapshots
from braid.times import SECOND

MAX_ATTEMPTS = 3
KEPT_JOBS = 1_000
UNATTENDED_AFTER = 5 * SECOND  # A trainer looks for jobs, or reports on one, twice a second.

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


@dataclass(frozen=True)
class Job:
    id: int
    model: str
    settings: dict[str, Any]
    force: bool
    scheduled: bool
    status: Status
    progress: float
    stage: str | None
    snapshot: int | None
    error: str | None
    attempts: int
    created: int
    started: int | None
    finished: int | None
    activation: int
    """The `activation` of the model's active snapshot when the job was last asked for."""


class Claim(NamedTuple):
    """A trainer's right to run a job. It lapses when the job is cancelled or taken again."""

    job: Job
    lease: str


_SELECT_JOBS = sa.select(*(jobs.c[field.name] for field in fields(Job)))
_IS_UNFINISHED = jobs.c.status.in_(["queued", "running"])


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def enqueue(
        self,
        model: str,
        settings: Mapping[str, Any] | None = None,
        force: bool = False,
        scheduled: bool = False,
    ) -> Job:
        """Add a job and return it, or return an equal one that is still queued.

        A scheduled job is not doubled while it runs either, as two trainers may both find it due.
        """
        request = {
            "model": model,
            "settings": dict(settings or {}),
            "force": force,
            "scheduled": scheduled,
        }
        digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        statuses = ["queued", "running"] if scheduled else ["queued"]
        find_equal = sa.select(jobs.c.id).where(
            jobs.c.request_digest == digest, jobs.c.status.in_(statuses)
        )
        find_activation = sa.select(snapshots.c.activation).filter_by(model=model, active=True)
        insert = jobs.insert().values(
            **request, request_digest=digest, status="queued", progress=0, attempts=0
        )

        with self._database.writing(Lock.TRAINING) as connection:
            activation = connection.scalar(find_activation) or 0
            id = connection.scalar(find_equal)
            if id is None:
                id = insert_numbered(
                    connection, insert.values(activation=activation, created=Clock())
                )
            elif not scheduled:
                connection.execute(jobs.update().filter_by(id=id).values(activation=activation))

            is_old = (jobs.c.id <= id - KEPT_JOBS) & jobs.c.finished.is_not(None)
            connection.execute(jobs.delete().where(is_old))
            return _get(connection, id)

    def get(self, id: int) -> Job:
        with self._database.reading() as connection:
            return _get(connection, id)

    def recent(self, limit: int = 20) -> list[Job]:
        """Return the latest jobs, newest first."""
        with self._database.reading() as connection:
            rows = connection.execute(_SELECT_JOBS.order_by(jobs.c.id.desc()).limit(limit))
            return [Job(*row) for row in rows]

    def unfinished(self) -> list[Job]:
        """Return the jobs that are queued or running, oldest first."""
        with self._database.reading() as connection:
            rows = connection.execute(_SELECT_JOBS.where(_IS_UNFINISHED).order_by(jobs.c.id))
            return [Job(*row) for row in rows]

    def is_unattended(self) -> bool:
        """Return whether a job has waited for a while in which no trainer has done any work."""
        has_waited = sa.exists().where(_IS_UNFINISHED, age(jobs.c.created) > UNATTENDED_AFTER)
        is_working = sa.exists().where(age(jobs.c.heartbeat) <= UNATTENDED_AFTER)
        with self._database.reading() as connection:
            return bool(connection.scalar(sa.select(has_waited & ~is_working)))

    def now(self) -> int:
        """Return the time on the database's clock, which dates all jobs and snapshots."""
        with self._database.reading() as connection:
            return connection.execute(sa.select(Clock())).scalar_one()

    def cancel(self, id: int) -> Job:
        """Cancel a job. One that is running stops at its next heartbeat, and cannot publish."""
        with self._database.writing(Lock.TRAINING) as connection:
            status = _get(connection, id).status
            if status in ("succeeded", "failed"):
                raise ConflictError(f"job {id} has already {status}")
            if status != "cancelled":
                connection.execute(_end_as("cancelled").filter_by(id=id))
            return _get(connection, id)

    def claim(self, timeout: float = 20.0) -> Claim | None:
        """Take the oldest job that is queued, or that has had no heartbeat for `timeout` seconds.

        A model has only one running job at a time. The result is None if no job can be taken.
        """
        is_abandoned = (jobs.c.status == "running") & (
            age(jobs.c.heartbeat) >= round(timeout * SECOND)
        )
        other = jobs.alias()
        busy_models = sa.select(other.c.model).where(other.c.status == "running")
        can_start = (jobs.c.status == "queued") & jobs.c.model.not_in(busy_models)
        find_next = sa.select(sa.func.min(jobs.c.id)).where(is_abandoned | can_start)

        with self._database.reading() as connection:  # so that an idle trainer takes no lock
            if connection.scalar(find_next) is None:
                return None

        error = f"the trainer died {MAX_ATTEMPTS} times during this job; it may be short of memory"
        give_up = _end_as("failed", error=error).where(
            is_abandoned, jobs.c.attempts >= MAX_ATTEMPTS
        )
        with self._database.writing(Lock.TRAINING) as connection:
            connection.execute(give_up)
            id = connection.scalar(find_next)
            return None if id is None else _start(connection, id)

    def heartbeat(self, claim: Claim, progress: float, stage: str) -> bool:
        """Report progress, from 0 to 1, and return whether the claim still holds."""
        update = jobs.update().values(heartbeat=Clock(), progress=progress, stage=stage)
        return self._update_claimed(claim, update)

    def fail(self, claim: Claim, error: str) -> None:
        self._update_claimed(claim, _end_as("failed", error=error.replace("\0", " ")))

    def release(self, claim: Claim) -> None:
        """Put the job back in the queue without using up an attempt."""
        update = jobs.update().values(
            status="queued", lease=None, progress=0, stage=None, attempts=jobs.c.attempts - 1
        )
        self._update_claimed(claim, update)

    def _update_claimed(self, claim: Claim, update: sa.Update) -> bool:
        with self._database.writing(Lock.TRAINING) as connection:
            return bool(connection.execute(update.filter_by(lease=claim.lease)).rowcount)


def finish_job(connection: sa.Connection, claim: Claim, snapshot: int, error: str | None) -> None:
    """End a job in the transaction that publishes its snapshot. Raises if the claim has lapsed."""
    status: Status = "failed" if error else "succeeded"
    update = _end_as(status, snapshot=snapshot, error=error, progress=1)
    if not connection.execute(update.filter_by(lease=claim.lease)).rowcount:
        raise ConflictError(f"job {claim.job.id} was cancelled, or taken by another trainer")


def has_id(table: sa.Table, id: int) -> sa.ColumnElement[bool]:
    """Return a condition on the id, which may come from a request and not even fit the column."""
    return table.c.id == id if 0 < id < 2**31 else sa.false()


def age(time: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    """Return how far a stored time is from the database's clock, in either direction.

    A time far in the future was written under a wrong clock, and nothing should wait for it.
    """
    return sa.func.abs(Clock() - time, type_=sa.BigInteger)


def _start(connection: sa.Connection, id: int) -> Claim:
    lease = secrets.token_hex(16)
    update = jobs.update().values(
        status="running",
        lease=lease,
        attempts=jobs.c.attempts + 1,
        progress=0,
        stage=None,
        started=Clock(),
        heartbeat=Clock(),
    )
    connection.execute(update.filter_by(id=id))
    return Claim(_get(connection, id), lease)


def _end_as(status: Status, **values: Any) -> sa.Update:
    return jobs.update().values(status=status, lease=None, stage=None, finished=Clock(), **values)


def _get(connection: sa.Connection, id: int) -> Job:
    row = connection.execute(_SELECT_JOBS.where(has_id(jobs, id))).first()
    if row is None:
        raise NotFoundError(f"there is no job {id}")
    return Job(*row)
