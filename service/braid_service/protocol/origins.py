"""Keeps other sites' pages from driving a service that asks for no API key."""

from collections.abc import Container
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from braid_service.protocol.problems import problem


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class SameOrigin:
    """Middleware that refuses cross-origin requests, except from the origins that are named.

    With `loopback_only`, it also refuses a `Host` that is not loopback, which stops DNS rebinding.
    """

    def __init__(self, app: ASGIApp, other_origins: Container[str], loopback_only: bool) -> None:
        self._app = app
        self._other_origins = other_origins
        self._loopback_only = loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        respond = refusal or self._app
        await respond(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        origin = headers.get("origin")
        is_foreign = origin is not None and origin.partition("://")[2] != host
        if is_foreign and origin not in self._other_origins:
            return problem(403, "Origin: pages of other sites may not call this service")

        without_port = host.rpartition(":")[0]
        if self._loopback_only and not (is_loopback(host) or is_loopback(without_port)):
            return problem(403, "Host: the demo answers only at localhost")
        return None
