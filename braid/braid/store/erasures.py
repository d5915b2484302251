"""What is remembered of erased users: a keyed hash of the id, and the time.

An alias that the erased user shared with someone else is remembered under a different hash. Both
kinds keep old records out, but only the first says that all that came under the id is to go.
"""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any

import sqlalchemy as sa

from braid.store.dialects import among, replace
from braid.store.schema import aliases, erasures, events, users
from braid.store.transaction import Transaction
from braid.times import MINUTE

MAX_CLOCK_SKEW = 5 * MINUTE
TABLES_TO_SCRUB = (users, aliases, events)  # Their pages may hold an erased id or review.

_FIND = sa.select(erasures.c.digest, erasures.c.time).where(among(erasures.c.digest, "digests"))


def digest_of(transaction: Transaction, id: str, shared: bool = False) -> str:
    """Return the hash under which the erasure of an id is remembered."""
    purpose = b"shared" if shared else b""
    hashed = blake2b(id.encode(), key=transaction.erasure_key, digest_size=16, person=purpose)
    return hashed.hexdigest()


def remember_erasures(transaction: Transaction, times: Mapping[str, int]) -> dict[str, int]:
    """Store the times of erasures by their hashes. Returns those that were new or later."""
    known = _find(transaction, times)
    later = {
        digest: time
        for digest, time in times.items()
        if digest not in known or known[digest] < time
    }
    replace(transaction.connection, erasures, ["digest", "time"], list(later.items()))
    if later:
        transaction.note_erasure()
    return later


def erasure_times(transaction: Transaction, ids: Iterable[str]) -> dict[str, int]:
    """Return when each id was last erased, for those that were."""
    if not transaction.last_erasure:
        return {}

    by_digest = {digest_of(transaction, id, shared): id for id in ids for shared in (False, True)}
    oldest_first = sorted(_find(transaction, by_digest).items(), key=lambda found: found[1])
    return {by_digest[digest]: time for digest, time in oldest_first}


def find_shared_erasures(transaction: Transaction, ids: Iterable[str]) -> set[str]:
    """Return those of the ids that were shared with a user who has been erased."""
    if not transaction.last_erasure:
        return set()

    by_digest = {digest_of(transaction, id, shared=True): id for id in ids}
    return {by_digest[digest] for digest in _find(transaction, by_digest)}


def happened_since(transaction: Transaction, time: Any, erased_at: Any) -> Any:
    """Say whether an event came after an erasure. It takes numbers, or arrays of them.

    A time in the future proves nothing, since the erased events may have held it too.
    """
    return (time > erased_at) & (time <= transaction.now + MAX_CLOCK_SKEW)


def _find(transaction: Transaction, digests: Iterable[str]) -> dict[str, int]:
    return dict(transaction.connection.execute(_FIND, {"digests": list(digests)}).all())
