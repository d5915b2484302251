"""Finds out who sent a request, and refuses them a route that is not open to their role."""

from starlette.types import Scope

from braid.errors import ForbiddenError, UnauthorizedError
from braid.settings import Settings
from braid.store import Store
from braid_service.access.api_keys import WITHOUT_AUTH, hash_of, read_callers
from braid_service.access.callers import Caller, Role
from braid_service.access.rate_limit import RateLimit
from braid_service.access.tokens import TokenReader, is_token

_ANYONE = Caller(Role.ANYONE)
_PREVIEW_HEADER = (b"braid-preview", b"true")
_REFUSALS = {
    Role.API_KEY: "Authorization: a token opens only lists, predictions and its user's events",
    Role.ADMIN: "Authorization: /admin needs the admin key",
}


class Gate:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._callers: dict[str, Caller] = {}
        self.rate_limit = RateLimit(settings.token_rate)
        self.refresh()

    def refresh(self) -> None:
        """Read the admin key that `braid key` last made, and the secret of a restored database."""
        callers = read_callers(self._settings, self._store)
        if callers != self._callers or not callers:
            self._tokens = TokenReader([caller.signing_key for caller in callers.values()])
            self._callers = callers

    def admit(self, scope: Scope, role: Role) -> Caller:
        """Return the caller of a route that needs this role, or raise the refusal."""
        if role is Role.ANYONE:
            return _ANYONE

        caller = self._identify(scope)
        if caller.is_token:
            self.rate_limit.admit(caller.account)
        if caller.role < role:
            raise ForbiddenError(_REFUSALS[role])
        if caller.role is Role.ADMIN and _PREVIEW_HEADER in scope["headers"]:
            return caller._replace(is_previewing=True)
        return caller

    def _identify(self, scope: Scope) -> Caller:
        authorization = dict(scope["headers"]).get(b"authorization", b"")
        scheme, _, credential = authorization.partition(b" ")
        credential = credential.strip() if scheme.lower() == b"bearer" else b""

        if self._settings.auth and (caller := self._callers.get(hash_of(credential))):
            return caller
        if is_token(credential):
            return self._tokens.caller(credential)
        if not self._settings.auth:
            return self._callers[WITHOUT_AUTH]

        if not credential:
            raise UnauthorizedError("Authorization: send a key, as in `Authorization: Bearer KEY`")
        raise UnauthorizedError("Authorization: this key is not known")
