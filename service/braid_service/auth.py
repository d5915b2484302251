"""The admin key and the API keys, and the role that each one gives."""

import secrets
from hashlib import sha256
from hmac import compare_digest
from typing import Literal

from pydantic import SecretStr

from braid.settings import Settings
from braid.store import Store

Role = Literal["admin", "api"]


def issue_admin_key(store: Store, replace: bool = True) -> str | None:
    """Make an admin key, store its hash and return it.

    Without `replace`, an admin key that is already stored stays, and the result is None.
    """
    admin_key = f"braid_{secrets.token_urlsafe(32)}"
    stored = store.set_admin_key_hash(_hash(admin_key.encode()), replace=replace)
    return admin_key if stored else None


class ApiKeys:
    """Recognises the admin key and the API keys by their hashes."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._api_hashes = [_hash_secret(api_key) for api_key in settings.api_key]
        self._configured_admin_hash = settings.admin_key and _hash_secret(settings.admin_key)
        self.refresh()

    def refresh(self) -> None:
        """Read the admin key that `braid key` last made, unless the settings give one."""
        self._admin_hash = self._configured_admin_hash or self._store.admin_key_hash() or ""

    def role(self, api_key: bytes) -> Role | None:
        """Return the role that this API key gives, or None if it is not known."""
        # Hashes are all of one length, so the time taken tells nothing about the secret.
        presented = _hash(api_key)
        if compare_digest(presented, self._admin_hash):
            return "admin"
        if any(compare_digest(presented, known) for known in self._api_hashes):
            return "api"
        return None


def _hash_secret(secret: SecretStr) -> str:
    return _hash(secret.get_secret_value().encode())


def _hash(api_key: bytes) -> str:
    return sha256(api_key).hexdigest()
