"""The object that gives a route its settings, its store and the recommender."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ParamSpec, TypeVar

from fastapi import Depends, Request

from braid.settings import Settings
from braid.store import Store
from braid_service.access.gate import Gate
from braid_service.following.count_saver import CountSaver
from braid_service.following.follower import Follower
from braid_service.following.writer import Writer
from braid_service.model_registry import ModelRegistry

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Service:
    settings: Settings
    store: Store
    follower: Follower
    writer: Writer
    counts: CountSaver
    gate: Gate
    models: ModelRegistry
    demo: bool

    async def ask(
        self,
        method: Callable[_Arguments, _Result],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Call a method of the store in a thread, or fail at once if the database is down."""
        self.follower.require_database()
        return await asyncio.to_thread(method, *args, **kwargs)


async def _current_service(request: Request) -> Any:
    return request.app.state.service


CurrentService = Annotated[Service, Depends(_current_service)]
