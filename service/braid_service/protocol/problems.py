"""Every failure as `application/problem+json` (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus

import orjson
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.routing import Match

from braid.errors import BraidError

MEDIA_TYPE = "application/problem+json"
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_METHODS = ("GET", "POST", "PUT", "DELETE")


class Problem(BaseModel):
    """What went wrong."""

    type: str = Field(examples=["about:blank"])
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(
        description="The field and the cause.", examples=["item: there is no item 'rye'"]
    )


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    title = HTTPStatus(status).phrase
    body = {"type": "about:blank", "title": title, "status": status, "detail": detail}
    return Response(orjson.dumps(body), status, headers or _ADVICE.get(status), MEDIA_TYPE)


def report_problems(app: FastAPI) -> None:
    @app.exception_handler(BraidError)
    async def refused(_: Request, error: BraidError) -> Response:
        return problem(error.status, str(error))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            allowed = ", ".join(_methods_at(request))
            return problem(405, f"method: this route takes {allowed}", {"Allow": allowed})
        return problem(error.status_code, "path: there is no such route; /docs lists them")

    @app.exception_handler(Exception)
    async def broken(_: Request, __: Exception) -> Response:
        return problem(500, "the service failed; its log has the cause")


def _methods_at(request: Request) -> list[str]:
    """The router itself names only the methods of the first route that has the path."""
    scope = {"type": "http", "path": request.scope["path"]}
    if request.scope.get("app_root_path") is not None:  # inside a folder of static files
        return ["GET"]
    return [
        method
        for method in _METHODS
        if any(
            route.matches(scope | {"method": method})[0] is Match.FULL
            for route in request.app.routes
        )
    ]
