"""The kinds of caller, and the declaration of which of them a route is open to."""

from collections.abc import Callable
from enum import IntEnum
from typing import Annotated, Any, NamedTuple, TypeVar

from fastapi import Depends

ROLE_EXTENSION = "x-least-role"
"""The field of an OpenAPI operation that says who may call it."""

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])


class Role(IntEnum):
    """Each role may call all the routes that the earlier ones may."""

    ANYONE = 0
    TOKEN = 1
    API_KEY = 2
    ADMIN = 3


class Caller(NamedTuple):
    role: Role
    signing_key: bytes = b""
    """It signs the tokens that this API key issues."""
    user: str | None = None
    """The only user whom a token may name."""
    account: str = ""
    """What a token's requests are counted against: its user, or else the token itself."""
    is_previewing: bool = False
    """Whether an admin is only looking, so that the lists are left out of the statistics."""

    @property
    def is_token(self) -> bool:
        return self.role is Role.TOKEN


def open_to(role: Role) -> Callable[[_Endpoint], _Endpoint]:
    """Declare the least role that may call an endpoint, in place of its router's."""

    def declare(endpoint: _Endpoint) -> _Endpoint:
        endpoint.role = role  # type: ignore[attr-defined]
        return endpoint

    return declare


# A LeanRoute passes the caller by name. The dependency only keeps it out of the API description.
CurrentCaller = Annotated[Caller, Depends(lambda: None)]
