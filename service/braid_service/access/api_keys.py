"""The admin key and the API keys, and the caller that each one stands for."""

import hmac
import secrets
from hashlib import sha256

from pydantic import SecretStr

from braid.settings import Settings
from braid.store import Store
from braid_service.access.callers import Caller, Role

WITHOUT_AUTH = ""
"""It stands in for the hash of an admin key while BRAID_AUTH is off."""


def issue_admin_key(store: Store, replace: bool = True) -> str | None:
    """Make an admin key, store its hash and return it.

    Without `replace`, an admin key that is already stored stays, and the result is None.
    """
    admin_key = f"braid_{secrets.token_urlsafe(32)}"
    stored = store.set_admin_key_hash(hash_of(admin_key.encode()), replace=replace)
    return admin_key if stored else None


def read_callers(settings: Settings, store: Store) -> dict[str, Caller]:
    """Return the caller that each API key stands for, by its hash.

    A signing key depends on the API key, so that rotating that ends its tokens. It also depends on
    the database's secret, so that a token cannot be used to test guesses at the API key.
    """
    roles = dict.fromkeys(map(_hash_secret, settings.api_key), Role.API_KEY)
    admin_hash = _hash_secret(settings.admin_key) if settings.admin_key else store.admin_key_hash()
    if admin_hash:
        roles[admin_hash] = Role.ADMIN
    if not settings.auth:
        roles[WITHOUT_AUTH] = Role.ADMIN

    secret = store.secret()
    return {
        hash: Caller(role, signing_key=hmac.digest(secret, hash.encode(), sha256))
        for hash, role in roles.items()
    }


def hash_of(api_key: bytes) -> str:
    """Return an API key's hash. The time that looking it up takes tells nothing about the key."""
    return sha256(api_key).hexdigest()


def _hash_secret(secret: SecretStr) -> str:
    return hash_of(secret.get_secret_value().encode())
