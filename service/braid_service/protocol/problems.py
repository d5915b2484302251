"""Every failure as `application/problem+json` (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Annotated

import orjson
from fastapi import FastAPI, Request, Response
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.routing import Match
from typing_extensions import TypedDict

from braid.errors import BraidError, TooManyRequestsError
from braid_service.protocol.paths import route_path

MEDIA_TYPE = "application/problem+json"

_HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    413: {"Connection": "close"},
    503: {"Retry-After": "1"},
}
_METHODS = ("GET", "POST", "PUT", "DELETE")


class Problem(TypedDict):
    """What went wrong."""

    type: Annotated[str, Field(examples=["about:blank"])]
    title: Annotated[str, Field(examples=["Not Found"])]
    status: Annotated[int, Field(examples=[404])]
    detail: Annotated[
        str,
        Field(description="The field and the cause.", examples=["item: there is no item 'rye'"]),
    ]


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Return the response for an error. Its `detail` names the field and the cause."""
    title = HTTPStatus(status).phrase
    body = Problem(type="about:blank", title=title, status=status, detail=detail)
    headers = headers or _HEADERS_BY_STATUS.get(status)
    return Response(orjson.dumps(body), status, headers, MEDIA_TYPE)


def refusal(error: BraidError) -> Response:
    """Return the response for an error that a route raised."""
    if isinstance(error, TooManyRequestsError):
        return problem(error.status, str(error), {"Retry-After": str(error.retry_after)})
    return problem(error.status, str(error))


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def handle_routing_error(request: Request, error: HTTPException) -> Response:
        if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            allowed = ", ".join(_allowed_methods(request))
            return problem(405, f"method: this route takes {allowed}", {"Allow": allowed})
        return problem(error.status_code, "path: there is no such route; /docs lists them")

    @app.exception_handler(Exception)
    async def handle_crash(_: Request, __: Exception) -> Response:
        return problem(500, "the service failed; its log has the cause")


def _allowed_methods(request: Request) -> list[str]:
    """Return the methods of all the routes at this path. The router names only the first's."""
    if request.scope.get("app_root_path") is not None:  # inside a folder of static files
        return ["GET"]

    def is_allowed(method: str) -> bool:
        scope = {"type": "http", "path": route_path(request.scope), "method": method}
        return any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)

    return [method for method in _METHODS if is_allowed(method)]
