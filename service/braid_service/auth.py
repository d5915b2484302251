"""The keys, and what each one opens."""

import secrets
from hashlib import sha256
from hmac import compare_digest
from typing import Literal

from braid.settings import Settings
from braid.store import Store

Role = Literal["admin", "api"]


def issue_admin_key(store: Store, replace: bool = True) -> str | None:
    """A new key, of which only the hash is kept. None if there is one that may not be replaced."""
    key = f"braid_{secrets.token_urlsafe(32)}"
    return key if store.set_admin_key_hash(_digest(key.encode()), replace=replace) else None


class ApiKeys:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._api = [_digest(key.get_secret_value().encode()) for key in settings.api_key]
        self._given = settings.admin_key and _digest(settings.admin_key.get_secret_value().encode())
        self._admin = self._given or store.admin_key_hash() or ""

    def refresh(self) -> None:
        """Take up the key that `braid key` last made, unless the settings give one."""
        self._admin = self._given or self._store.admin_key_hash() or ""

    def role(self, key: bytes) -> Role | None:
        # Hashes are of one length, so that the time taken tells nothing about a key.
        digest = _digest(key)
        if compare_digest(digest, self._admin):
            return "admin"
        return "api" if any(compare_digest(digest, known) for known in self._api) else None


def _digest(key: bytes) -> str:
    return sha256(key).hexdigest()
