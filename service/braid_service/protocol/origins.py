"""Keeps other sites' pages from driving a service that asks for no API key."""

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
    """Middleware that refuses cross-origin requests.

    With `loopback_only`, it also refuses a `Host` that is not loopback, which stops DNS rebinding.
    """

    def __init__(self, app: ASGIApp, loopback_only: bool) -> None:
        self._app = app
        self._loopback_only = loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        respond = refusal or self._app
        await respond(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return problem(403, "Origin: pages of other sites may not call this service")

        without_port = host.rpartition(":")[0]
        if self._loopback_only and not (is_loopback(host) or is_loopback(without_port)):
            return problem(403, "Host: the demo answers only at localhost")
        return None
