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
from braid.store.schema import jobs
from braid.times import SECOND

ATTEMPTS = 3
KEPT = 1_000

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


class Claim(NamedTuple):
    """A trainer's right to run a job. It lapses when the job is cancelled or taken again."""

    job: Job
    lease: str


_COLUMNS = [jobs.c[field.name] for field in fields(Job)]
_JOBS = sa.select(*_COLUMNS)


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
        """Add a job, or return an equal one that is still waiting."""
        asked = {
            "model": model,
            "settings": dict(settings or {}),
            "force": force,
            "scheduled": scheduled,
        }
        digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
        equal = _JOBS.where(jobs.c.request_digest == digest, jobs.c.status == "queued")
        new = jobs.insert().values(
            **asked, request_digest=digest, status="queued", progress=0, attempts=0, created=Clock()
        )
        with self._database.writing(Lock.TRAINING) as connection:
            row = connection.execute(equal).first()
            job = Job(*row) if row else _get(connection, insert_numbered(connection, new))
            old = (jobs.c.id <= job.id - KEPT) & jobs.c.finished.is_not(None)
            connection.execute(jobs.delete().where(old))
        return job

    def get(self, id: int) -> Job:
        with self._database.reading() as connection:
            return _get(connection, id)

    def recent(self, limit: int = 20) -> list[Job]:
        """Newest first."""
        with self._database.reading() as connection:
            rows = connection.execute(_JOBS.order_by(jobs.c.id.desc()).limit(limit))
            return [Job(*row) for row in rows]

    def cancel(self, id: int) -> Job:
        """A running job stops at its next heartbeat, and can no longer publish."""
        with self._database.writing(Lock.TRAINING) as connection:
            status = _get(connection, id).status
            if status in ("succeeded", "failed"):
                raise ConflictError(f"job {id} has already {status}")
            if status != "cancelled":
                connection.execute(_ending("cancelled").where(jobs.c.id == id))
            return _get(connection, id)

    def claim(self, patience: float = 20.0) -> Claim | None:
        """Take the oldest job that waits, or whose trainer was silent for `patience` seconds."""
        running = jobs.c.status == "running"
        abandoned = running & (jobs.c.heartbeat <= Clock() - round(patience * SECOND))
        busy = jobs.alias()
        free = jobs.c.model.not_in(sa.select(busy.c.model).where(busy.c.status == "running"))
        due = sa.select(sa.func.min(jobs.c.id)).where(
            abandoned | (jobs.c.status == "queued") & free
        )
        with self._database.reading() as connection:  # an idle trainer takes no lock
            if connection.scalar(due) is None:
                return None
        lease = secrets.token_hex(16)
        error = f"the trainer died {ATTEMPTS} times during this job; it may be short of memory"
        start = jobs.update().values(
            status="running",
            lease=lease,
            attempts=jobs.c.attempts + 1,
            progress=0,
            stage=None,
            started=Clock(),
            heartbeat=Clock(),
        )
        with self._database.writing(Lock.TRAINING) as connection:
            hopeless = abandoned & (jobs.c.attempts >= ATTEMPTS)
            connection.execute(_ending("failed", error=error).where(hopeless))
            if (id := connection.scalar(due)) is None:
                return None
            connection.execute(start.where(jobs.c.id == id))
            return Claim(_get(connection, id), lease)

    def heartbeat(self, claim: Claim, progress: float, stage: str) -> bool:
        """Report progress, from 0 to 1. False means that the claim has lapsed."""
        return self._change(
            claim, jobs.update().values(heartbeat=Clock(), progress=progress, stage=stage)
        )

    def fail(self, claim: Claim, error: str) -> None:
        self._change(claim, _ending("failed", error=error.replace("\0", " ")))

    def release(self, claim: Claim) -> None:
        """Put the job back without using up an attempt."""
        waiting = {"status": "queued", "lease": None, "progress": 0, "stage": None}
        self._change(claim, jobs.update().values(**waiting, attempts=jobs.c.attempts - 1))

    def _change(self, claim: Claim, update: sa.Update) -> bool:
        with self._database.writing(Lock.TRAINING) as connection:
            return bool(connection.execute(update.where(jobs.c.lease == claim.lease)).rowcount)


def finish_job(connection: sa.Connection, claim: Claim, snapshot: int, error: str | None) -> None:
    """End a job in the transaction that publishes its snapshot, which a lapsed claim stops."""
    ending = _ending("failed" if error else "succeeded", snapshot=snapshot, error=error, progress=1)
    if not connection.execute(ending.where(jobs.c.lease == claim.lease)).rowcount:
        raise ConflictError(f"job {claim.job.id} was cancelled, or taken by another trainer")


def has_id(table: sa.Table, id: int) -> sa.ColumnElement[bool]:
    """A request may name a number that the column could not even hold."""
    return table.c.id == id if 0 < id < 2**31 else sa.false()


def _ending(status: Status, **values: Any) -> sa.Update:
    return jobs.update().values(status=status, lease=None, stage=None, finished=Clock(), **values)


def _get(connection: sa.Connection, id: int) -> Job:
    row = connection.execute(_JOBS.where(has_id(jobs, id))).first()
    if row is None:
        raise NotFoundError(f"there is no job {id}")
    return Job(*row)
