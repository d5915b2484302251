"""Tokens: JWTs that a site's server issues, and that a browser or an app sends like an API key."""

import math
import secrets
from collections.abc import Sequence
from functools import lru_cache
from time import time
from typing import NamedTuple

import jwt

from braid.errors import UnauthorizedError
from braid_service.access.callers import Caller, Role

_ALGORITHM = "HS256"
_CACHED_TOKENS = 16_384  # Checking a signature takes a fifth as long as a whole list.


class Token(NamedTuple):
    text: str
    expires: int
    """In seconds since 1970."""


def issue_token(issuer: Caller, user: str | None, seconds: float) -> Token:
    expires = math.ceil(time() + seconds)
    subject = {"jti": secrets.token_urlsafe(12)} if user is None else {"sub": user}
    return Token(jwt.encode({**subject, "exp": expires}, issuer.signing_key, _ALGORITHM), expires)


def is_token(credential: bytes) -> bool:
    """Return whether a credential has the form of a JWT, whose header is a JSON object."""
    return credential.startswith(b"eyJ") and credential.count(b".") == 2


class TokenReader:
    """Recognises the tokens that were signed by any of the given keys."""

    def __init__(self, signing_keys: Sequence[bytes]) -> None:
        self._signing_keys = signing_keys
        self._decode_cached = lru_cache(_CACHED_TOKENS)(self._decode)

    def caller(self, token: bytes) -> Caller:
        """Return the caller that a token stands for. Raises UnauthorizedError."""
        caller, expires = self._decode_cached(token)
        if time() >= expires:
            raise UnauthorizedError("Authorization: this token has expired; get a new one")
        return caller

    def _decode(self, token: bytes) -> tuple[Caller, int]:
        for key in self._signing_keys:
            try:
                claims = jwt.decode(token, key, [_ALGORITHM], options={"verify_exp": False})
            except jwt.InvalidTokenError:
                continue
            user = claims.get("sub")
            account = f"token {claims['jti']}" if user is None else f"user {user}"
            return Caller(Role.TOKEN, user=user, account=account), claims["exp"]

        raise UnauthorizedError(
            "Authorization: this token is not valid, or the key that issued it is no longer in use"
        )
