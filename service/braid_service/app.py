"""Puts the service together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from braid.errors import UnavailableError
from braid.settings import Settings
from braid.store import Store
from braid_service import description
from braid_service.access import RequireKey
from braid_service.auth import ApiKeys
from braid_service.following.follower import Follower
from braid_service.following.writer import Writer
from braid_service.metrics import TimeRequests
from braid_service.protocol.origins import SameOrigin
from braid_service.protocol.problems import report_problems
from braid_service.routes import admin, console, monitoring, recommendations, records
from braid_service.service import Models, Service


def create_app(
    settings: Settings, store: Store, follower: Follower, models: Models, demo: bool = False
) -> FastAPI:
    service = Service(settings, store, follower, Writer(store, follower), models, demo)
    keys = ApiKeys(settings, store)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        chores = [follower.run(), service.writer.run(), _watch_admin_key(keys)]
        tasks = [asyncio.create_task(chore) for chore in chores]
        if follower.loaded:  # before a fork, which for a restarted worker was long ago
            with suppress(UnavailableError):
                await follower.settle()
        yield
        for task in tasks:
            task.cancel()

    app = FastAPIOffline(
        title="Braid",
        version=version("braidrec"),
        description=description.INTRODUCTION,
        lifespan=lifespan,
        # One flat list, the busiest first: it is searched in order on every request.
        routes=[
            route
            for module in (recommendations, records, admin, monitoring, console)
            for route in module.router.routes
        ],
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # even idle, it takes time
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},  # it would call another host
    )
    app.state.service = service
    report_problems(app)
    if settings.auth:
        app.add_middleware(RequireKey, keys=keys)
    else:
        app.add_middleware(SameOrigin, loopback=demo)
    app.add_middleware(TimeRequests)
    description.complete(app.openapi(), keyed=settings.auth)
    return app


async def _watch_admin_key(keys: ApiKeys) -> None:
    while True:
        await asyncio.sleep(1)
        with suppress(UnavailableError):
            await asyncio.to_thread(keys.refresh)
