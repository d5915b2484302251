"""The parts of the OpenAPI document that hold for all routes."""

import json
from typing import Any

from pydantic import TypeAdapter

from braid_service.access.callers import ROLE_EXTENSION
from braid_service.protocol.problems import MEDIA_TYPE, Problem

INTRODUCTION = """
Send items and events; ask for predictions and lists. A write counts on the next request.

An API key or a token goes in `Authorization: Bearer KEY`. An error is
`application/problem+json`, and its `detail` names the field and the cause.
In a path, percent-encode an id.
"""

_ERROR_RESPONSES = {
    "4XX": "The request was refused: 401 or 403 for its API key, 404 for something unknown, "
    "409 for the present state, 413 for its size, 422 for a field or an option, "
    "429 for a token's rate.",
    "503": "Not possible now. Try again after `Retry-After` seconds.",
}
_ERROR_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}


def complete(document: dict[str, Any], auth: bool) -> None:
    """Add the authentication and the errors, which FastAPI cannot see in the routes' signatures."""
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}

    schemas = document["components"]["schemas"]
    schemas["Problem"] = TypeAdapter(Problem).json_schema()
    del schemas["HTTPValidationError"]
    del schemas["ValidationError"]
    for schema in schemas.values():
        for field in schema.get("properties", {}).values():
            _put_default_in_words(field, field)

    for operations in document["paths"].values():
        for operation in operations.values():
            operation["operationId"] = operation["summary"].lower().replace(" ", "_")
            if auth and operation[ROLE_EXTENSION] != "anyone":
                operation["security"] = [{"key": []}]

            for parameter in operation.get("parameters", ()):
                _put_default_in_words(parameter["schema"], parameter)

            responses = operation["responses"]
            responses.pop("422", None)
            for status, description in _ERROR_RESPONSES.items():
                responses[status] = {"description": description, "content": _ERROR_CONTENT}


def _put_default_in_words(schema: dict[str, Any], described: dict[str, Any]) -> None:
    """Move a default into the description.

    A generated client would send it with every request, and so override a placement's own value.
    """
    default = schema.pop("default", None)
    if default is not None:
        sentence = f"By default `{json.dumps(default)}`."
        described["description"] = f"{described.get('description', '')} {sentence}".lstrip()
