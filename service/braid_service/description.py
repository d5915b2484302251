"""The parts of the API description that hold for all routes."""

from typing import Any

from braid_service.access import is_open
from braid_service.protocol.problems import MEDIA_TYPE, Problem

INTRODUCTION = """
Send items and events; ask for predictions and lists. A write counts on the next request.

Keys go in `Authorization: Bearer KEY`. An error is `application/problem+json`, and its `detail`
names the field and the cause. In a path, percent-encode an id.
"""

_PROBLEMS = {
    "4XX": "The request was refused: 401 or 403 for its key, 404 for something unknown, "
    "409 for the present state, 413 for its size, 422 for a field or an option.",
    "503": "Not possible now. Try again after `Retry-After` seconds.",
}


def complete(description: dict[str, Any], keyed: bool) -> None:
    """Add keys and problems, which FastAPI cannot see in the routes' signatures."""
    components = description["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = Problem.model_json_schema()
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, operations in description["paths"].items():
        for operation in operations.values():
            operation["operationId"] = operation["summary"].lower().replace(" ", "_")
            operation["responses"].pop("422", None)
            for status, meaning in _PROBLEMS.items():
                operation["responses"][status] = {"description": meaning, "content": content}
            if keyed and not is_open(path):
                operation["security"] = [{"key": []}]
