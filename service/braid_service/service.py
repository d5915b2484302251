"""All that the routes work with."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar

from fastapi import Depends, Request

from braid.settings import Settings
from braid.store import Store
from braid_service.following.follower import Follower
from braid_service.following.writer import Writer

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Models(NamedTuple):
    """What the trainer can train. It is passed in, as the service never imports the trainer."""

    names: Sequence[str]
    check: Callable[[str, Mapping[str, Any]], object]
    """Raises InvalidError for an unknown name or settings that the model does not take."""


@dataclass(frozen=True)
class Service:
    settings: Settings
    store: Store
    follower: Follower
    writer: Writer
    models: Models
    demo: bool

    async def ask(
        self,
        call: Callable[_Arguments, _Result],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Call the store off the event loop, or fail at once if the database is away."""
        self.follower.require_database()
        return await asyncio.to_thread(call, *args, **kwargs)


async def _service(request: Request) -> Any:
    return request.app.state.service


CurrentService = Annotated[Service, Depends(_service)]
