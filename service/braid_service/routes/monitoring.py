"""Health checks and metrics."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Metric
from prometheus_client.core import GaugeMetricFamily
from typing_extensions import TypedDict

from braid.errors import UnavailableError
from braid_service.access.callers import Role, open_to
from braid_service.metrics import render_metrics
from braid_service.protocol.lean_route import routes_open_to
from braid_service.service import CurrentService, Service

router = APIRouter(route_class=routes_open_to(Role.API_KEY), tags=["Monitoring"])

_JOBS_EXAMINED = 100


class Health(TypedDict):
    status: Literal["ok"]


@router.get("/health/live")
@open_to(Role.ANYONE)
async def live() -> Health:
    """The process answers."""
    return {"status": "ok"}


@router.get("/health/ready")
@open_to(Role.ANYONE)
async def ready(service: CurrentService) -> Health:
    """The data and the active snapshots are loaded. It stays ready while the database is away."""
    await service.follower.current()
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: CurrentService) -> Response:
    """Prometheus text, for all the server's workers."""
    up = service.follower.outage is None and not service.store.database.read_only
    gauges: list[Metric] = [
        GaugeMetricFamily("braid_database_up", "Whether the database answers and takes writes.", up)
    ]
    with suppress(UnavailableError):  # the rest matters most when something is wrong
        gauges += await _snapshot_gauges(service)
        gauges += await _training_gauges(service)

    text = await asyncio.to_thread(render_metrics, gauges)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


async def _snapshot_gauges(service: Service) -> list[Metric]:
    serving = (await service.follower.current()).snapshots
    active = service.follower.active.items()
    return [
        _gauge_by_model("braid_snapshot", "The snapshot that answers.", serving),
        _gauge_by_model(
            "braid_snapshot_behind",
            "Whether the active snapshot is still loading or could not be loaded.",
            {model: serving.get(model) != snapshot.id for model, snapshot in active},
        ),
        _gauge_by_model(
            "braid_rollback_held",
            "Whether a rollback holds against scheduled retraining.",
            {model: snapshot.held for model, snapshot in active},
        ),
    ]


async def _training_gauges(service: Service) -> list[Metric]:
    jobs = await service.ask(service.store.jobs.recent, _JOBS_EXAMINED)
    ended = [job for job in reversed(jobs) if job.status in ("succeeded", "failed")]
    return [
        _gauge_by_model(
            "braid_training_failed",
            "Whether the latest training failed.",
            {job.model: job.status == "failed" for job in ended},
        ),
        GaugeMetricFamily(
            "braid_jobs_queued",
            "Jobs that wait for a trainer.",
            sum(job.status == "queued" for job in jobs),
        ),
    ]


def _gauge_by_model(name: str, description: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, description, labels=["model"])
    for model, value in values.items():
        gauge.add_metric([model], value)
    return gauge
