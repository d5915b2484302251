"""The ids under which a user was known before they were merged."""

from collections.abc import Iterable

import sqlalchemy as sa

from braid.store.dialects import among, insert
from braid.store.schema import aliases
from braid.store.transaction import Transaction

_OF_USERS = sa.select(aliases).where(among(aliases.c.user_key, "keys"))


def add_aliases(transaction: Transaction, pairs: Iterable[tuple[int, str]]) -> int:
    """From users' keys and their former ids. Returns how many were new."""
    given = set(pairs)
    stored = transaction.connection.execute(_OF_USERS, {"keys": [key for key, _ in given]})
    new = given - {(key, id) for key, id in stored}
    insert(transaction.connection, aliases, sorted(new))
    return len(new)


def pop_aliases(transaction: Transaction, key: int) -> list[str]:
    ids = list(transaction.connection.scalars(sa.select(aliases.c.id).filter_by(user_key=key)))
    transaction.connection.execute(aliases.delete().filter_by(user_key=key))
    return ids
