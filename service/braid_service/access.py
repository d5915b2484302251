"""Closes every route that is not listed here as open."""

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from braid_service.auth import ApiKeys
from braid_service.protocol.problems import problem

_OPEN_PATHS = frozenset({"/", "/docs", "/openapi.json"})
_OPEN_FOLDERS = ("/health/", "/console/", "/docs/")


def is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS)


class RequireKey:
    def __init__(self, app: ASGIApp, keys: ApiKeys) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        if is_open(scope["path"]):
            return None
        scheme, _, key = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            return problem(401, "Authorization: send a key, as in `Authorization: Bearer KEY`")
        role = self._keys.role(key.strip())
        if role is None:
            return problem(401, "Authorization: this key is not known")
        if role != "admin" and scope["path"].startswith("/admin"):
            return problem(403, "Authorization: /admin needs the admin key")
        return None
