"""Aliases: the ids under which a user was known before they were merged.

What arrives under an alias is forwarded to its user, and is marked with the alias's origin, so that
it can be erased alone. An id that was merged into two people, as on a shared device, does not
forward.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from hashlib import blake2b
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from braid.store.compiled import CompiledQuery
from braid.store.dialects import among, replace
from braid.store.erasures import find_shared_erasures
from braid.store.schema import aliases
from braid.store.transaction import Transaction

_OWNERS = CompiledQuery(
    sa.select(aliases.c.id, aliases.c.user_key).where(among(aliases.c.id, "ids"))
)


class Alias(NamedTuple):
    """An id that was merged into one user."""

    id: str
    is_traced: bool = True
    """Whether all that came under it is marked. Schema 0001 and exports keep no marks."""
    former_keys: Sequence[int] = ()
    """The keys that the id had as a user, before each of its merges into this one."""


class Aliases(NamedTuple):
    """What is known of those among some ids that are aliases."""

    owners: Mapping[str, Sequence[int]]
    """The keys of the users whom each was merged into."""
    shared: Set[str]
    """Those that were merged into several people, counting any who have been erased since."""
    forwarded: Mapping[str, int]
    """The key of the one user who gets what arrives under each of the others."""

    def user_keys(self, transaction: Transaction, ids: Sequence[str]) -> list[int]:
        """Return the key of the user whom each id stands for. Unknown users are created."""
        own_ids = [id for id in ids if id not in self.forwarded]
        keys = dict(zip(own_ids, transaction.user_keys(own_ids), strict=True))
        keys.update(self.forwarded)
        return [keys[id] for id in ids]

    def origin(self, id: str) -> int | None:
        """Return the mark for what arrives under an id; None unless it is forwarded."""
        return origin_of(id) if id in self.forwarded else None


def origin_of(id: str) -> int:
    """Return the number that marks what came under an alias, without spelling out the id."""
    return int.from_bytes(blake2b(id.encode(), digest_size=8).digest(), signed=True)


def find_aliases(transaction: Transaction, ids: Iterable[str]) -> Aliases:
    """Look up which of these ids are aliases, and whose."""
    owners: dict[str, list[int]] = {}
    for id, key in _OWNERS.all(transaction.connection, ids=list(ids)):
        owners.setdefault(id, []).append(key)
    if not owners:
        return Aliases({}, set(), {})

    shared = {id for id, keys in owners.items() if len(keys) > 1}
    shared |= find_shared_erasures(transaction, owners)

    # In schema 0001 an alias could become a user again. It forwards once that user is merged.
    not_forwarded = shared | transaction.find_users(owners).keys()
    forwarded = {id: keys[0] for id, keys in owners.items() if id not in not_forwarded}
    return Aliases(owners, shared, forwarded)


def add_aliases(transaction: Transaction, key: int, given: Iterable[Alias]) -> None:
    """Give a user these aliases, or add to what is known of those that they have."""
    stored = {alias.id: alias for alias in aliases_of(transaction, key)}
    rows = []
    for alias in given:
        known = stored.get(alias.id, Alias(alias.id))
        is_traced = known.is_traced and alias.is_traced
        former_keys = [*known.former_keys, *alias.former_keys]
        if Alias(alias.id, is_traced, former_keys) != stored.get(alias.id):
            rows.append((key, alias.id, is_traced, orjson.dumps(former_keys).decode()))

    replace(transaction.connection, aliases, ["user_key", *Alias._fields], rows)
    if rows:
        transaction.stamp_users([key])


def aliases_of(transaction: Transaction, key: int) -> list[Alias]:
    query = sa.select(*aliases.c[Alias._fields]).filter_by(user_key=key)
    return [
        Alias(id, is_traced, orjson.loads(former_keys))
        for id, is_traced, former_keys in transaction.connection.execute(query)
    ]
