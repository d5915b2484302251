"""What is remembered of erased users: a keyed hash of the id, and the time.

An alias that the erased user shared with someone else is remembered under a different hash. Both
kinds keep old records out, but only the first says that all that came under the id is to go. A
third kind names one visit under a shared id: the user that it was until a merge moved it to the
erased person. A backup from before that merge still holds the visit.

A restore or an import can bring erasures that another database hashed under its own key. They
cannot be hashed again without the ids, so their key is kept, and ids are looked up under every key.
"""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, NamedTuple

import sqlalchemy as sa

from braid.errors import ConflictError
from braid.store.compiled import CompiledQuery
from braid.store.dialects import among, replace
from braid.store.schema import erasures, state
from braid.store.transaction import Transaction
from braid.times import MINUTE

MAX_CLOCK_SKEW = 5 * MINUTE
MAX_ERASURE_KEYS = 16  # Each one adds to the cost of every write.

_FIND = CompiledQuery(
    sa.select(erasures.c.digest, erasures.c.time).where(among(erasures.c.digest, "digests"))
)


class Erasure(NamedTuple):
    digest: str
    time: int
    key: bytes


def digest_of(key: bytes, id: str, shared: bool = False) -> str:
    """Return the hash under which the erasure of an id is remembered."""
    purpose = b"shared" if shared else b""
    return blake2b(id.encode(), key=key, digest_size=16, person=purpose).hexdigest()


def digest_of_visit(key: bytes, id: str, user_key: int) -> str:
    """Return the hash that says that the user who had this id and key is to go."""
    return digest_of(key, f"{id}\0{user_key}")  # No id holds a NUL.


def remember_erasures(transaction: Transaction, given: Iterable[Erasure]) -> dict[str, int]:
    """Store erasures. Returns the times of those that were new or later, by their hashes."""
    latest = {erasure.digest: erasure for erasure in sorted(given)}
    known = _find(transaction, latest)
    later = [
        erasure
        for digest, erasure in latest.items()
        if digest not in known or known[digest] < erasure.time
    ]
    if later:
        _keep_keys(transaction, {erasure.key for erasure in later})
        replace(transaction.connection, erasures, Erasure._fields, later)
        transaction.note_erasure()
    return {erasure.digest: erasure.time for erasure in later}


def erasure_times(transaction: Transaction, ids: Iterable[str]) -> dict[str, int]:
    """Return when each id was last erased, for those that were."""
    if not transaction.last_erasure:
        return {}

    by_digest = {
        digest_of(key, id, shared): id
        for id in ids
        for key in transaction.erasure_keys
        for shared in (False, True)
    }
    oldest_first = sorted(_find(transaction, by_digest).items(), key=lambda found: found[1])
    return {by_digest[digest]: time for digest, time in oldest_first}


def find_shared_erasures(transaction: Transaction, ids: Iterable[str]) -> set[str]:
    """Return those of the ids that were shared with a user who has been erased."""
    if not transaction.last_erasure:
        return set()

    by_digest = {
        digest_of(key, id, shared=True): id for id in ids for key in transaction.erasure_keys
    }
    return {by_digest[digest] for digest in _find(transaction, by_digest)}


def happened_since(transaction: Transaction, time: Any, erased_at: Any) -> Any:
    """Say whether an event came after an erasure. It takes numbers, or arrays of them.

    A time in the future proves nothing, since the erased events may have held it too.
    """
    return (time > erased_at) & (time <= transaction.now + MAX_CLOCK_SKEW)


def _keep_keys(transaction: Transaction, keys: set[bytes]) -> None:
    """Add those of the keys that the database lacks. Its own gives way if it was never used."""
    if keys.issubset(transaction.erasure_keys):
        return

    in_use = transaction.erasure_keys if transaction.last_erasure else []
    transaction.erasure_keys = in_use + sorted(keys.difference(in_use))
    if len(transaction.erasure_keys) > MAX_ERASURE_KEYS:
        raise ConflictError(f"the erasures of at most {MAX_ERASURE_KEYS} databases can be merged")

    own_key, *other_keys = transaction.erasure_keys
    others = " ".join(key.hex() for key in other_keys)
    transaction.connection.execute(
        state.update().values(erasure_key=own_key, other_erasure_keys=others)
    )


def _find(transaction: Transaction, digests: Iterable[str]) -> dict[str, int]:
    return dict(_FIND.all(transaction.connection, digests=list(digests)))
