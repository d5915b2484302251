"""Prometheus metrics. Labels come from the code, never from a request, so they stay few."""

import os
from collections.abc import Iterable
from functools import cache
from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_THIS_WORKER = CollectorRegistry()
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})

_REQUESTS = Histogram(
    "braid_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=[0.0002, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10],
    registry=_THIS_WORKER,
)
SNAPSHOT_FAILURES = Counter(
    "braid_snapshot_load_failures",
    "Attempts to load a snapshot that failed.",
    registry=_THIS_WORKER,
)
WRITE_FAILURES = Counter(
    "braid_write_failures", "Writes that the database failed to store.", registry=_THIS_WORKER
)


class _Fixed(Collector):
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterable[Metric]:
        return self._metrics


def exposition(gauges: Iterable[Metric]) -> bytes:
    """The counts of all the server's workers, and then the gauges."""
    shared = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
    counts: Collector = _THIS_WORKER
    if shared:
        counts = MultiProcessCollector(None, shared)  # type: ignore[no-untyped-call]
    return generate_latest(_Fixed([*counts.collect(), *gauges]))


@cache
def _series(method: str, route: str, status: int) -> Histogram:
    return _REQUESTS.labels(method, route, status)


class TimeRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        status, began = 500, perf_counter()

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, note_status)
        finally:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path_format", "other")
            _series(method, route, status).observe(perf_counter() - began)
