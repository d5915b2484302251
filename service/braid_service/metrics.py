"""Prometheus metrics. Labels come from the code, never from a request, so they stay few."""

import os
from collections.abc import Iterable
from functools import cache
from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_WORKER_REGISTRY = CollectorRegistry()
_KNOWN_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})

_REQUEST_SECONDS = Histogram(
    "braid_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=[0.0002, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10],
    registry=_WORKER_REGISTRY,
)
SNAPSHOT_FAILURES = Counter(
    "braid_snapshot_load_failures",
    "Attempts to load a snapshot that failed.",
    registry=_WORKER_REGISTRY,
)
WRITE_FAILURES = Counter(
    "braid_write_failures", "Writes that the database failed to store.", registry=_WORKER_REGISTRY
)


class _StaticCollector(Collector):
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterable[Metric]:
        return self._metrics


def render_metrics(gauges: Iterable[Metric]) -> bytes:
    """Return the counters of all the server's workers, and the gauges, as Prometheus text."""
    shared_folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
    collector: Collector = _WORKER_REGISTRY
    if shared_folder:
        collector = MultiProcessCollector(None, shared_folder)  # type: ignore[no-untyped-call]
    return generate_latest(_StaticCollector([*collector.collect(), *gauges]))


@cache
def _request_histogram(method: str, route: str, status: int) -> Histogram:
    return _REQUEST_SECONDS.labels(method, route, status)


class TimeRequests:
    """Middleware that records how long each request takes."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        status = 500
        start = perf_counter()

        async def send_and_record_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, send_and_record_status)
        finally:
            method = scope["method"] if scope["method"] in _KNOWN_METHODS else "other"
            route = getattr(scope.get("route"), "path_format", "other")
            _request_histogram(method, route, status).observe(perf_counter() - start)
