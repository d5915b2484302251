"""Assembles the ASGI application from its routes, middleware and background tasks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from braid.errors import UnavailableError
from braid.settings import Settings
from braid.store import Store
from braid_service import openapi
from braid_service.access import RequireApiKey
from braid_service.auth import ApiKeys
from braid_service.following.follower import Follower
from braid_service.following.writer import Writer
from braid_service.metrics import TimeRequests
from braid_service.model_registry import ModelRegistry
from braid_service.protocol.origins import SameOrigin
from braid_service.protocol.problems import add_error_handlers
from braid_service.routes import admin, console, monitoring, recommendations, records
from braid_service.service import Service

# The busiest come first, because the routes are searched in order on every request.
_ROUTERS = (recommendations.router, records.router, admin.router, monitoring.router, console.router)
_ADMIN_KEY_REFRESH_SECONDS = 1


def create_app(
    settings: Settings, store: Store, follower: Follower, models: ModelRegistry, demo: bool = False
) -> FastAPI:
    writer = Writer(store, follower)
    api_keys = ApiKeys(settings, store)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        loops = [follower.run(), writer.run(), _keep_refreshing(api_keys)]
        tasks = [asyncio.create_task(loop) for loop in loops]
        if follower.loaded:  # it loaded before the fork, which for a restarted worker was long ago
            with suppress(UnavailableError):
                await follower.wait_for_snapshots()

        yield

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
    app.state.service = Service(settings, store, follower, writer, models, demo)

    add_error_handlers(app)
    if settings.auth:
        app.add_middleware(RequireApiKey, api_keys=api_keys)
    else:
        app.add_middleware(SameOrigin, loopback_only=demo)
    app.add_middleware(TimeRequests)

    openapi.complete(app.openapi(), auth=settings.auth)
    return app


async def _keep_refreshing(api_keys: ApiKeys) -> None:
    while True:
        await asyncio.sleep(_ADMIN_KEY_REFRESH_SECONDS)
        with suppress(UnavailableError):
            await asyncio.to_thread(api_keys.refresh)
