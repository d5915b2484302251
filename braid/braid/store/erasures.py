"""What is remembered of erased users: a keyed hash of the id, and when."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

import sqlalchemy as sa

from braid.store.dialects import among, replace
from braid.store.schema import aliases, erasures, events, users
from braid.store.transaction import Transaction
from braid.times import DAY, MINUTE

_CLOCK_SKEW = 5 * MINUTE
_ZONE_SKEW = DAY  # local times that are sent without their zone run ahead of UTC
TABLES_TO_SCRUB = (users, aliases, events)  # Their pages may hold an erased id or review.
_FIND = sa.select(erasures).where(among(erasures.c.digest, "digests"))


def remember_erasure(transaction: Transaction, ids: Iterable[str], keys: Iterable[int]) -> None:
    """Call it while the events of `keys` are there, since some may be dated ahead."""
    now = transaction.now
    ahead = sa.select(sa.func.max(events.c.time)).where(
        among(events.c.user_key, "keys"), events.c.time.between(now, now + _ZONE_SKEW)
    )
    time = transaction.connection.scalar(ahead, {"keys": list(keys)}) or now
    replace(transaction.connection, erasures, [(_digest(transaction, id), time) for id in ids])
    transaction.last_erasure = transaction.number


def erasure_times(transaction: Transaction, ids: Iterable[str]) -> dict[str, int]:
    """When each was last erased, for those who were."""
    if not transaction.last_erasure:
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
