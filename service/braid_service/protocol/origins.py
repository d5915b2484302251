"""Keeps other sites' pages from driving a service that asks for no key."""

from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from braid_service.protocol.problems import problem


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class SameOrigin:
    """With `loopback`, it also refuses a page whose own name was pointed at this machine."""

    def __init__(self, app: ASGIApp, loopback: bool) -> None:
        self._app = app
        self._loopback = loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        cause = self._objection(Headers(scope=scope)) if scope["type"] == "http" else None
        await (problem(403, cause) if cause else self._app)(scope, receive, send)

    def _objection(self, headers: Headers) -> str | None:
        host = headers.get("host", "")
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return "Origin: pages of other sites may not call this service"
        if self._loopback and not (is_loopback(host) or is_loopback(host.rpartition(":")[0])):
            return "Host: the demo answers only at localhost"
        return None
