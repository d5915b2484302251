"""What is remembered of erased users: a keyed hash of the id, and when."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

import sqlalchemy as sa

from braid.store.dialects import among, replace
from braid.store.schema import erasures
from braid.store.transaction import Transaction
from braid.times import MINUTE

_CLOCK_SKEW = 5 * MINUTE
_FIND = sa.select(erasures).where(among(erasures.c.digest, "digests"))


def remember_erasure(transaction: Transaction, ids: Iterable[str]) -> None:
    rows = [(_digest(transaction, id), transaction.now) for id in ids]
    replace(transaction.connection, erasures, rows)
    transaction.erasure = transaction.number


def erasure_times(transaction: Transaction, ids: Iterable[str]) -> dict[str, int]:
    """When each was last erased, for those who were."""
    if not transaction.erasure:
        return {}
    by_digest = {_digest(transaction, id): id for id in ids}
    found = transaction.connection.execute(_FIND, {"digests": list(by_digest)})
    return {by_digest[digest]: time for digest, time in found}


def happened_since(transaction: Transaction, time: Any, erased: Any) -> Any:
    """Whether an event is news, which starts a fresh user. Takes numbers or arrays of them.

    A time in the future proves nothing, since the erased events may have held it too.
    """
    return (time > erased) & (time <= transaction.now + _CLOCK_SKEW)


def _digest(transaction: Transaction, id: str) -> str:
    return blake2b(id.encode(), key=transaction.erasure_key, digest_size=16).hexdigest()
