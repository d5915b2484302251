"""Jobs and snapshots as the HTTP API and the command line show them."""

from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from braid.answer_fields import ModelName, Timestamp
from braid.store import jobs, snapshots
from braid.times import format_time


class Job(TypedDict):
    id: int
    model: ModelName
    settings: dict[str, Any]
    force: bool
    scheduled: bool
    status: jobs.Status
    progress: Annotated[float, Field(description="From 0 to 1.")]
    stage: str | None
    snapshot: int | None
    error: str | None
    attempts: int
    created: Timestamp
    started: Timestamp | None
    finished: Timestamp | None


class Snapshot(TypedDict):
    id: int
    model: ModelName
    active: bool
    held: Annotated[bool, Field(description="Rolled back to: the schedule leaves it active.")]
    rejected: Annotated[bool, Field(description="Refused by the gate, and never activated.")]
    created: Timestamp
    size: Annotated[int, Field(description="In bytes.")]
    report: dict[str, Any]


def describe_job(job: jobs.Job) -> Job:
    return {
        "id": job.id,
        "model": job.model,
        "settings": job.settings,
        "force": job.force,
        "scheduled": job.scheduled,
        "status": job.status,
        "progress": job.progress,
        "stage": job.stage,
        "snapshot": job.snapshot,
        "error": job.error,
        "attempts": job.attempts,
        "created": format_time(job.created),
        "started": None if job.started is None else format_time(job.started),
        "finished": None if job.finished is None else format_time(job.finished),
    }


def describe_snapshot(snapshot: snapshots.SnapshotInfo) -> Snapshot:
    return {
        "id": snapshot.id,
        "model": snapshot.model,
        "active": snapshot.active,
        "held": snapshot.held,
        "rejected": snapshot.rejected,
        "created": format_time(snapshot.created),
        "size": snapshot.size,
        "report": snapshot.report,
    }
