"""A route that FastAPI describes but does not run.

FastAPI's solving of each parameter and its check of the response cost more than a top-10 list
does. Here the whole query is validated in one call, the body in another, and the answer is written
as it is. The endpoint's signature, with its return type, still gives the API description.
Its parameters go by name:

- `query`: a pydantic model of the query string. Without one, any option is refused.
- `body`: the JSON body; optional if it has a default.
- `service`: `app.state.service`.
- `caller`: who sent the request.
- any other: the part of the path with that name.

Each route has the least role that may call it: its router's, unless it declares one by `open_to`.
"""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from inspect import Parameter, signature
from typing import Any, get_origin, get_type_hints
from urllib.parse import unquote_to_bytes

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import from_json
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from braid import limits
from braid.errors import BraidError, InvalidError
from braid.records import describe
from braid_service.access.callers import ROLE_EXTENSION, Role
from braid_service.protocol.body import read_body
from braid_service.protocol.paths import route_path
from braid_service.protocol.problems import refusal

MAX_TOKEN_BODY_BYTES = 65_536

_JSON_TYPE = (b"content-type", b"application/json")
_CACHED_QUERIES = 64  # a site repeats a few sets of options
_MAX_INLINE_BODY_BYTES = 32_768  # validating more on the event loop would delay other requests
_PARSER_THREAD = ThreadPoolExecutor(1)  # more would only share the GIL and multiply the memory


class Strict(BaseModel):
    """A query or body in which an unknown option is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class _IdConvertor(PathConvertor):
    regex = "(?s:.+)"  # unlike `path`, keeps line breaks


register_url_convertor("id", _IdConvertor())


class LeanRoute(APIRoute):
    role = Role.ADMIN

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        self.app = self._handle
        self.role = getattr(endpoint, "role", self.role)
        self.openapi_extra = {ROLE_EXTENSION: self.role.name.lower()}

        hints = get_type_hints(endpoint, include_extras=True)
        self._parameters = dict(signature(endpoint).parameters)
        self._path_adapters = {name: TypeAdapter(hints[name]) for name in self.param_convertors}
        self._body_adapter = TypeAdapter(hints["body"]) if "body" in hints else None

        self._query_model: type[BaseModel] = get_type_hints(endpoint).get("query", Strict)
        self._list_options = {
            name
            for name, field in self._query_model.model_fields.items()
            if get_origin(field.annotation) is list
        }
        self._parse_query_cached = lru_cache(_CACHED_QUERIES)(self._parse_query)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            answer = await self.endpoint(**await self._arguments(scope, receive))
        except BraidError as error:
            answer = refusal(error)
        if isinstance(answer, Response):
            await answer(scope, receive, send)
            return

        body = orjson.dumps(answer)
        headers = [(b"content-length", b"%d" % len(body)), _JSON_TYPE]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _arguments(self, scope: Scope, receive: Receive) -> dict[str, Any]:
        """Admit the caller, and return the endpoint's arguments."""
        service = scope["app"].state.service
        caller = service.gate.admit(scope, self.role)
        try:
            arguments = self._read_url(scope)
            if self._body_adapter:
                max_bytes = MAX_TOKEN_BODY_BYTES if caller.is_token else limits.MAX_BODY_BYTES
                text = await read_body(Request(scope, receive), max_bytes)
                arguments["body"] = await self._validate_body(self._body_adapter, text)
        except ValidationError as error:
            raise InvalidError(describe(error)) from None
        except UnicodeDecodeError:
            raise InvalidError("address: not valid UTF-8") from None

        if "service" in self._parameters:
            arguments["service"] = service
        if "caller" in self._parameters:
            arguments["caller"] = caller
        return arguments

    def _read_url(self, scope: Scope) -> dict[str, Any]:
        """Return the endpoint's arguments that come from the path and the query string."""
        if "\N{REPLACEMENT CHARACTER}" in scope["path"]:
            _percent_decode(scope["raw_path"])  # raises if uvicorn put it in place of bad bytes

        arguments = {}
        for name, adapter in self._path_adapters.items():
            try:
                arguments[name] = adapter.validate_python(scope["path_params"][name])
            except ValidationError as error:
                raise InvalidError(f"{name}: {describe(error)}") from None

        query = self._parse_query_cached(scope["query_string"])
        if "query" in self._parameters:
            arguments["query"] = query
        return arguments

    def _parse_query(self, query: bytes) -> BaseModel:
        options: dict[str, Any] = {}
        for pair in filter(None, query.replace(b"+", b" ").split(b"&")):
            name, _, value = map(_percent_decode, pair.partition(b"="))
            if name in self._list_options:
                options.setdefault(name, []).append(value)
            elif name in options:
                raise InvalidError(f"{name[:80]}: given more than once")
            else:
                options[name] = value
        return self._query_model.model_validate(options)

    async def _validate_body(self, adapter: TypeAdapter[Any], text: bytes) -> Any:
        default = self._parameters["body"].default
        if not text and default is not Parameter.empty:
            return default

        if len(text) > _MAX_INLINE_BODY_BYTES:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(_PARSER_THREAD, _parse_body, adapter, text)
        return _parse_body(adapter, text)


class LeanRouting:
    """Middleware that hands a request straight to its lean route, and all others to FastAPI."""

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._routes_by_method: dict[str, list[LeanRoute]] = {}
        for route in routes:
            if isinstance(route, LeanRoute):
                for method in route.methods or ():
                    self._routes_by_method.setdefault(method, []).append(route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = route_path(scope)
            for route in self._routes_by_method.get(scope["method"], ()):
                if match := route.path_regex.match(path):
                    scope["route"] = route
                    scope["path_params"] = match.groupdict()
                    return await route.app(scope, receive, send)
        return await self._app(scope, receive, send)


def routes_open_to(role: Role) -> type[LeanRoute]:
    """Return the class for a router's routes, which this role and the higher ones may call."""
    return type(LeanRoute.__name__, (LeanRoute,), {"role": role})


def _percent_decode(text: bytes) -> str:
    return (unquote_to_bytes(text) if b"%" in text else text).decode()


def _parse_body(adapter: TypeAdapter[Any], text: bytes) -> Any:
    try:
        value = from_json(text)
    except ValueError as error:
        raise InvalidError(f"body: not valid JSON: {error}") from None
    return adapter.validate_python(value)
