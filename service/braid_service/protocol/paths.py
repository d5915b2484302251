"""A request's path, apart from the prefix under which a proxy serves Braid."""

from starlette.types import Scope


def route_path(scope: Scope) -> str:
    """Return the path that routes are matched against: `scope["path"]` without the prefix."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))
