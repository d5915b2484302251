"""Assembles the ASGI application from its routes, middleware and background tasks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware

from braid.errors import UnavailableError
from braid.settings import Settings
from braid.store import Store
from braid_service import openapi
from braid_service.access.gate import Gate
from braid_service.following.count_saver import CountSaver
from braid_service.following.follower import Follower
from braid_service.following.writer import Writer
from braid_service.metrics import TimeRequests
from braid_service.model_registry import ModelRegistry
from braid_service.protocol.lean_route import LeanRouting
from braid_service.protocol.origins import SameOrigin
from braid_service.protocol.problems import add_error_handlers
from braid_service.routes import (
    admin,
    browsers,
    console,
    monitoring,
    placements,
    recommendations,
    records,
)
from braid_service.service import Service

# The busiest come first, because the routes are searched in order on every request.
_ROUTERS = (
    recommendations.router,
    records.router,
    browsers.router,
    admin.router,
    placements.router,
    monitoring.router,
    console.router,
)
_ADMIN_KEY_REFRESH_SECONDS = 1
_PREFLIGHT_CACHE_SECONDS = 7_200  # the most that Chromium allows


def create_app(
    settings: Settings, store: Store, follower: Follower, models: ModelRegistry, demo: bool = False
) -> FastAPI:
    writer = Writer(store, follower)
    counts = CountSaver(store, follower)
    gate = Gate(settings, store)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        loops = [follower.run(), writer.run(), _keep_refreshing(gate)]
        tasks = [asyncio.create_task(loop) for loop in loops]
        saving = asyncio.create_task(counts.run())
        if follower.loaded:  # it loaded before the fork, which for a restarted worker was long ago
            with suppress(UnavailableError):
                await follower.wait_for_snapshots()

        yield

        counts.close()
        await saving
        for task in tasks:
            task.cancel()

    app = FastAPIOffline(
        title="Braid",
        version=version("braidrec"),
        description=openapi.INTRODUCTION,
        lifespan=lifespan,
        routes=[route for router in _ROUTERS for route in router.routes],
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # even idle, it takes time
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},  # it would call another host
    )
    app.state.service = Service(settings, store, follower, writer, counts, gate, models, demo)

    add_error_handlers(app)
    app.add_middleware(LeanRouting, routes=app.routes)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type"],
            expose_headers=["Retry-After"],
            max_age=_PREFLIGHT_CACHE_SECONDS,
        )
    if not settings.auth:
        app.add_middleware(SameOrigin, other_origins=settings.cors_origins, loopback_only=demo)
    app.add_middleware(TimeRequests)

    openapi.complete(app.openapi(), auth=settings.auth)
    return app


async def _keep_refreshing(gate: Gate) -> None:
    while True:
        await asyncio.sleep(_ADMIN_KEY_REFRESH_SECONDS)
        with suppress(UnavailableError):
            await asyncio.to_thread(gate.refresh)
