"""A route that FastAPI describes but does not run.

FastAPI's solving of each parameter and its check of the response cost more than a top-10 list
does. Here the whole query is validated in one call, the body in another, and the answer is written
as it is. The endpoint's signature still gives the API description. Its parameters go by name:

- `query`: a pydantic model of the query string. Without one, any option is refused.
- `body`: the JSON body; optional if it has a default.
- `service`: `app.state.service`.
- any other: the part of the path with that name.
"""

import asyncio
from collections.abc import Callable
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
from starlette.types import Receive, Scope, Send

from braid.errors import InvalidError
from braid.records import describe
from braid_service.protocol.body import read_body

_LONG_BODY = 32_768  # bytes; validating more would hold up other requests
_PARSER = ThreadPoolExecutor(1)  # more would only share the interpreter and multiply the memory


class Strict(BaseModel):
    """A query or body in which an unknown option is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class _IdConvertor(PathConvertor):
    regex = "(?s:.+)"  # unlike `path`, keeps line breaks


register_url_convertor("id", _IdConvertor())


def json_response(answer: object, status: int = 200, **headers: str) -> Response:
    return Response(orjson.dumps(answer), status, headers or None, "application/json")


class LeanRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        hints = get_type_hints(endpoint, include_extras=True)
        self._parameters = dict(signature(endpoint).parameters)
        self._parts = {name: TypeAdapter(hints[name]) for name in self.param_convertors}
        self._body = TypeAdapter(hints["body"]) if "body" in hints else None
        self._query: type[BaseModel] = get_type_hints(endpoint).get("query", Strict)
        self._repeatable = {
            name
            for name, field in self._query.model_fields.items()
            if get_origin(field.annotation) is list
        }
        self._read_query = lru_cache(64)(self._parse_query)  # a site repeats a few sets of options
        self.app = self._answer

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            arguments = self._read_address(scope)
            if self._body:
                arguments["body"] = await self._read_body(self._body, Request(scope, receive))
        except ValidationError as error:
            raise InvalidError(describe(error)) from None
        except UnicodeDecodeError:
            raise InvalidError("address: not valid UTF-8") from None
        if "service" in self._parameters:
            arguments["service"] = scope["app"].state.service
        answer = await self.endpoint(**arguments)
        response = answer if isinstance(answer, Response) else json_response(answer)
        await response(scope, receive, send)

    def _read_address(self, scope: Scope) -> dict[str, Any]:
        if "\N{REPLACEMENT CHARACTER}" in scope["path"]:  # the server may have put it there
            _decoded(scope["raw_path"])
        arguments = {}
        for name, part in self._parts.items():
            try:
                arguments[name] = part.validate_python(scope["path_params"][name])
            except ValidationError as error:
                raise InvalidError(f"{name}: {describe(error)}") from None
        query = self._read_query(scope["query_string"])
        if "query" in self._parameters:
            arguments["query"] = query
        return arguments

    def _parse_query(self, query: bytes) -> BaseModel:
        options: dict[str, Any] = {}
        for pair in filter(None, query.replace(b"+", b" ").split(b"&")):
            name, _, value = map(_decoded, pair.partition(b"="))
            if name in self._repeatable:
                options.setdefault(name, []).append(value)
            elif name in options:
                raise InvalidError(f"{name[:80]}: given more than once")
            else:
                options[name] = value
        return self._query.model_validate(options)

    async def _read_body(self, shape: TypeAdapter[Any], request: Request) -> Any:
        text = await read_body(request)
        default = self._parameters["body"].default
        if not text and default is not Parameter.empty:
            return default
        if len(text) > _LONG_BODY:
            return await asyncio.get_running_loop().run_in_executor(_PARSER, _parsed, shape, text)
        return _parsed(shape, text)


def _decoded(text: bytes) -> str:
    return (unquote_to_bytes(text) if b"%" in text else text).decode()


def _parsed(shape: TypeAdapter[Any], text: bytes) -> Any:
    try:
        value = from_json(text)
    except ValueError as error:
        raise InvalidError(f"body: not valid JSON: {error}") from None
    return shape.validate_python(value)
