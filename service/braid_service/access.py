"""Who may call which route. Every route that is not listed here as public needs an API key."""

from urllib.parse import parse_qs

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from braid_service.auth import ApiKeys
from braid_service.protocol.paths import route_path
from braid_service.protocol.problems import problem

_PUBLIC_PATHS = frozenset({"/", "/docs", "/openapi.json"})
_PUBLIC_PREFIXES = ("/health/", "/console/", "/docs/")


def is_public(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_PREFIXES)


def _deletes_everyones_events(scope: Scope) -> bool:
    if scope.get("method") != "DELETE" or route_path(scope) != "/events":
        return False
    options = parse_qs(scope["query_string"].decode("latin-1"))
    return "before" in options and "user" not in options


class RequireApiKey:
    """Middleware that refuses a request unless its API key opens the route."""

    def __init__(self, app: ASGIApp, api_keys: ApiKeys) -> None:
        self._app = app
        self._api_keys = api_keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        respond = refusal or self._app
        await respond(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        """Return the response that refuses the request, or None if it is allowed."""
        path = route_path(scope)
        if is_public(path):
            return None

        authorization = dict(scope["headers"]).get(b"authorization", b"")
        scheme, _, api_key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            return problem(401, "Authorization: send a key, as in `Authorization: Bearer KEY`")

        role = self._api_keys.role(api_key.strip())
        if role is None:
            return problem(401, "Authorization: this key is not known")
        if role != "admin" and path.startswith("/admin"):
            return problem(403, "Authorization: /admin needs the admin key")
        if role != "admin" and _deletes_everyones_events(scope):
            return problem(403, "Authorization: deleting events without `user` needs the admin key")
        return None
