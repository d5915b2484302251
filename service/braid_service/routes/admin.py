"""Training, snapshots and event types. These routes need the admin key.

An answer that shows a snapshot as active waits until every worker has loaded it, so that the
caller's next request is answered from that snapshot.
"""

from collections.abc import Mapping
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Body, Query, Response
from pydantic import Field
from typing_extensions import TypedDict

from braid import limits
from braid.answer_fields import ModelName
from braid.errors import ConflictError
from braid.lists.options import Length
from braid.live import lookup
from braid.records import Label, Strength, TypeName
from braid.store import CorruptSnapshotError, writes
from braid.store.training_answers import Job, Snapshot, describe_job, describe_snapshot
from braid.store.urls import url_without_secrets
from braid_service.access.callers import Role
from braid_service.protocol.lean_route import Strict, routes_open_to
from braid_service.service import CurrentService

router = APIRouter(prefix="/admin", route_class=routes_open_to(Role.ADMIN), tags=["Admin"])


class Unloaded(TypedDict):
    snapshot: int
    model: ModelName
    reason: str


class Overview(TypedDict):
    counts: Annotated[
        Mapping[str, int], Field(description="Of users, items, events, links and trust.")
    ]
    model: ModelName
    models: list[ModelName]
    active: Annotated[
        Mapping[str, int], Field(description="The snapshot that answers, for each model.")
    ]
    held: list[ModelName]
    unloaded: Annotated[
        list[Unloaded], Field(description="The active snapshots that could not be loaded.")
    ]
    scheduled: Annotated[bool, Field(description="Whether this server's settings have a schedule.")]
    database: Annotated[str, Field(description="Its URL, without the password.")]
    outage: Annotated[
        str | None, Field(description="Why the database cannot be read or written, if so.")
    ]
    demo: bool
    auth: bool


@router.get("/overview")
async def overview(service: CurrentService) -> Overview:
    """What is stored and what is serving."""
    follower = service.follower
    recommender = await follower.current()
    unloaded: list[Unloaded] = [
        {"snapshot": snapshot.id, "model": model, "reason": follower.load_failures[snapshot.id]}
        for model, snapshot in follower.active.items()
        if snapshot.id in follower.load_failures
    ]
    read_only = "the database takes no writes" if service.store.database.read_only else None
    return {
        "counts": lookup.counts(recommender.state),
        "model": service.settings.model,
        "models": list(service.models.names),
        "active": recommender.snapshots,
        "held": [model for model, snapshot in follower.active.items() if snapshot.held],
        "unloaded": unloaded,
        "scheduled": service.settings.retrain_every is not None,
        "database": url_without_secrets(service.settings.database_url),
        "outage": follower.outage or read_only,
        "demo": service.demo,
        "auth": service.settings.auth,
    }


class Retrain(Strict):
    model: Label | None = Field(None, description="Another model than the default.")
    settings: dict[str, Any] = Field({}, description="Used as given; the others are tuned.")
    force: bool = Field(False, description="Activate it even if it is worse than plain baselines.")


@router.post("/retrain", response_model=Job, status_code=202)
async def retrain(
    service: CurrentService, body: Annotated[Retrain | None, Body(examples=[{}])] = None
) -> Response:
    """Queue a training. An equal job that is still queued is returned, not doubled."""
    body = body or Retrain()
    model = service.settings.model if body.model is None else body.model
    service.models.validate(model, body.settings)

    job = await service.ask(service.store.jobs.enqueue, model, body.settings, body.force)
    location = f"{service.settings.root_path}/admin/jobs/{job.id}"
    return Response(
        orjson.dumps(describe_job(job)), 202, {"location": location}, "application/json"
    )


class JobsQuery(Strict):
    n: Length = 20


class Jobs(TypedDict):
    jobs: list[Job]
    unfinished: Annotated[
        list[Job], Field(description="All that are queued or running, oldest first.")
    ]
    unattended: Annotated[
        bool, Field(description="Whether a job is waiting and no trainer seems to be running.")
    ]


@router.get("/jobs")
async def list_jobs(service: CurrentService, query: Annotated[JobsQuery, Query()]) -> Jobs:
    """The latest jobs, newest first."""
    jobs = service.store.jobs
    unfinished = await service.ask(jobs.unfinished)
    latest = await service.ask(jobs.recent, query.n)
    return {
        "jobs": [describe_job(job) for job in latest],
        "unfinished": [describe_job(job) for job in unfinished],
        "unattended": await service.ask(jobs.is_unattended),
    }


@router.get("/jobs/{id}")
async def read_job(service: CurrentService, id: int) -> Job:
    """A job's progress. Once this says `succeeded`, the model's active snapshot is answering."""
    job = await service.ask(service.store.jobs.get, id)
    if job.status == "succeeded":
        await service.follower.wait_for_snapshots()
    return describe_job(job)


@router.delete("/jobs/{id}")
async def cancel_job(service: CurrentService, id: int) -> Job:
    """Cancel a job that is queued or running."""
    job = await service.ask(service.store.jobs.cancel, id)
    return describe_job(job)


class Snapshots(TypedDict):
    snapshots: list[Snapshot]


@router.get("/snapshots")
async def list_snapshots(service: CurrentService) -> Snapshots:
    """The snapshots that are kept, newest first, with their reports."""
    snapshots = await service.ask(service.store.snapshots.all)
    await service.follower.wait_for_snapshots()
    return {"snapshots": [describe_snapshot(snapshot) for snapshot in snapshots]}


@router.post("/snapshots/{id}/activate")
async def activate_snapshot(service: CurrentService, id: int) -> Snapshot:
    """Answer from this snapshot. An older one is held until you retrain or activate the newest."""
    snapshots = service.store.snapshots
    snapshot = await service.ask(snapshots.get, id)
    try:
        await service.ask(snapshots.download, snapshot)
    except CorruptSnapshotError as error:
        raise ConflictError(f"{error}; choose another or retrain") from None

    activated = await service.ask(snapshots.activate, id)
    await service.follower.wait_for_snapshots()
    return describe_snapshot(activated)


EventTypes = Annotated[
    dict[TypeName, Strength],
    Field(max_length=limits.MAX_EVENT_TYPES),
    Body(examples=[{"wishlist": 2, "skip": -1}]),
]


@router.get("/event-types")
async def list_event_types(service: CurrentService) -> dict[str, float]:
    """Each type's strength: positive is interest, 0 is nothing, negative is dislike."""
    recommender = await service.follower.current()
    event_types = recommender.state.event_types
    return {name: event_type.strength for name, event_type in event_types.items()}


@router.put("/event-types")
async def declare_event_types(service: CurrentService, body: EventTypes) -> dict[str, float]:
    """Declare types or change their strengths, leaving the others. Answers with all of them."""
    await service.writer.write(writes.DeclareTypes(body))
    return await list_event_types(service)
