"""Training, snapshots and event types. These need the admin key.

An answer that shows a snapshot as active waits until every worker has loaded it, so that the
caller's next request is answered from that snapshot.
"""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Response
from pydantic import Field

from braid import limits
from braid.errors import ConflictError
from braid.lists.answers import Answer
from braid.lists.options import Length
from braid.live import lookup
from braid.records import Label, Strength, TypeName
from braid.store import CorruptSnapshotError, Job, SnapshotInfo, writes
from braid.times import format_time
from braid_service.protocol.lean_route import LeanRoute, Strict, json_response
from braid_service.routes import shapes
from braid_service.service import CurrentService

router = APIRouter(prefix="/admin", route_class=LeanRoute, tags=["Admin"])

EventTypes = Annotated[
    dict[TypeName, Strength],
    Field(max_length=limits.MAX_EVENT_TYPES),
    Body(examples=[{"wishlist": 2, "skip": -1}]),
]
_TIMES = ("created", "started", "finished")


class Retrain(Strict):
    model: Label | None = Field(None, description="Another model than the default.")
    settings: dict[str, Any] = Field({}, description="Used as given; the others are tuned.")
    force: bool = Field(False, description="Activate it even if it is worse than plain baselines.")


class Recent(Strict):
    n: Length = 20


def _shown(row: Job | SnapshotInfo, shape: type[shapes.Job | shapes.Snapshot]) -> Answer:
    fields = {name: getattr(row, name) for name in shape.model_fields}
    return fields | {name: format_time(fields[name]) for name in _TIMES if fields.get(name)}


@router.get("/overview", response_model=shapes.Overview)
async def overview(service: CurrentService) -> Answer:
    """What is stored and what is serving."""
    recommender = await service.follower.current()
    return {
        "counts": lookup.counts(recommender.state),
        "model": service.settings.model,
        "models": service.models.names,
        "active": recommender.snapshots,
        "held": [model for model, snapshot in service.follower.active.items() if snapshot.held],
        "demo": service.demo,
        "auth": service.settings.auth,
    }


@router.post("/retrain", response_model=shapes.Job, status_code=202)
async def retrain(
    service: CurrentService, body: Annotated[Retrain | None, Body(examples=[{}])] = None
) -> Response:
    """Queue a training. An equal job that is still queued is returned, not doubled."""
    body = body or Retrain()
    model = service.settings.model if body.model is None else body.model
    service.models.check(model, body.settings)
    job = await service.ask(service.store.jobs.enqueue, model, body.settings, body.force)
    return json_response(_shown(job, shapes.Job), 202, location=f"/admin/jobs/{job.id}")


@router.get("/jobs", response_model=shapes.Jobs)
async def list_jobs(service: CurrentService, query: Annotated[Recent, Query()]) -> Answer:
    """The latest jobs, newest first."""
    jobs = await service.ask(service.store.jobs.recent, query.n)
    return {"jobs": [_shown(job, shapes.Job) for job in jobs]}


@router.get("/jobs/{id}", response_model=shapes.Job)
async def read_job(service: CurrentService, id: int) -> Answer:
    """A job's progress. Once this says `succeeded`, the job's snapshot is answering."""
    job = await service.ask(service.store.jobs.get, id)
    if job.status == "succeeded":
        await service.follower.settle()
    return _shown(job, shapes.Job)


@router.delete("/jobs/{id}", response_model=shapes.Job)
async def cancel_job(service: CurrentService, id: int) -> Answer:
    """Cancel a job that is queued or running."""
    return _shown(await service.ask(service.store.jobs.cancel, id), shapes.Job)


@router.get("/snapshots", response_model=shapes.Snapshots)
async def list_snapshots(service: CurrentService) -> Answer:
    """The snapshots that are kept, newest first, with their reports."""
    snapshots = await service.ask(service.store.snapshots.all)
    await service.follower.settle()
    return {"snapshots": [_shown(snapshot, shapes.Snapshot) for snapshot in snapshots]}


@router.post("/snapshots/{id}/activate", response_model=shapes.Snapshot)
async def activate_snapshot(service: CurrentService, id: int) -> Answer:
    """Answer from this snapshot. A rollback holds until someone retrains or activates by hand."""
    snapshots = service.store.snapshots
    try:
        await service.ask(snapshots.download, await service.ask(snapshots.get, id))
    except CorruptSnapshotError as error:
        raise ConflictError(f"{error}; choose another or retrain") from None
    activated = await service.ask(snapshots.activate, id)
    await service.follower.settle()
    return _shown(activated, shapes.Snapshot)


@router.get("/event-types", response_model=dict[str, float])
async def list_event_types(service: CurrentService) -> Answer:
    """Each type's strength: positive is interest, 0 is nothing, negative is dislike."""
    types = (await service.follower.current()).state.event_types
    return {name: kind.strength for name, kind in types.items()}


@router.put("/event-types", response_model=dict[str, float])
async def declare_event_types(service: CurrentService, body: EventTypes) -> Answer:
    """Declare types or change their strengths, leaving the others. Answers with all of them."""
    await service.writer.write(writes.DeclareTypes(body))
    return await list_event_types(service)
