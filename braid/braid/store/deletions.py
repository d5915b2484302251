"""What keeps deleted items and erased users from coming back, in a form that can be moved."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from braid.errors import ConflictError
from braid.records import Id, Time
from braid.store.aliases import add_aliases
from braid.store.dialects import replace
from braid.store.erasures import erasure_times
from braid.store.items import delete_item, item_keys
from braid.store.schema import aliases, erasures, items, state, users
from braid.store.transaction import Tally, Transaction
from braid.times import format_time

_DELETED = sa.select(items.c.id).where(items.c.presence == "deleted").order_by(items.c.key)
_ALIASES = (
    sa.select(aliases.c.id, users.c.id)
    .join_from(aliases, users, users.c.key == aliases.c.user_key)
    .order_by(*aliases.c)
)


class Deletion(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["item", "alias", "erasure"]
    id: Id
    """An item's id, a merged visitor's, or the keyed hash of an erased user's."""
    into: Id | None = None
    key: Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{2}){16,64}$")] | None = None
    timestamp: Time | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.kind == "erasure" and None in (self.key, self.timestamp):
            raise ValueError("an erasure needs its key and timestamp")
        if self.kind == "alias" and self.into is None:
            raise ValueError("an alias needs the user that it was merged into")
        return self


def read_deletions(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    blank = dict.fromkeys(Deletion.model_fields)
    for id in connection.scalars(_DELETED).all():
        yield blank | {"kind": "item", "id": id}
    for id, user in connection.execute(_ALIASES).all():
        yield blank | {"kind": "alias", "id": id, "into": user}
    key = connection.execute(sa.select(state.c.erasure_key)).scalar_one().hex()
    for digest, time in connection.execute(sa.select(erasures).order_by(erasures.c.digest)).all():
        yield blank | {"kind": "erasure", "id": digest, "key": key, "timestamp": format_time(time)}


def put_deletions(transaction: Transaction, deletions: Sequence[Deletion]) -> Tally:
    ids = list(dict.fromkeys(one.id for one in deletions if one.kind == "item"))
    times = {one.id: one.timestamp for one in deletions if one.kind == "erasure"}
    _adopt_key(transaction, {one.key for one in deletions if one.kind == "erasure" and one.key})

    connection = transaction.connection
    deleted = set(connection.scalars(_DELETED))
    doomed = [id for id in ids if id not in deleted]
    item_keys(transaction, doomed, "cited")
    for id in doomed:
        delete_item(transaction, id)

    known = {row.digest: row.time for row in connection.execute(sa.select(erasures))}
    later = [(id, time) for id, time in times.items() if id not in known or known[id] < time]
    replace(connection, erasures, later)
    if later:
        transaction.last_erasure, transaction.changed = transaction.number, True

    merged = {(one.into, one.id) for one in deletions if one.kind == "alias" and one.into}
    ignored, new = _put_aliases(transaction, merged)
    added, distinct = len(doomed) + len(later) + new, len(ids) + len(times) + len(merged)
    present = distinct - added - ignored
    return Tally(added=added, combined=len(deletions) - distinct, present=present, ignored=ignored)


def _put_aliases(transaction: Transaction, merged: set[tuple[str, str]]) -> tuple[int, int]:
    """How many were ignored, as their users were erased, and how many were new."""
    named = {user for user, _ in merged}
    erased = erasure_times(transaction, named).keys() - transaction.find_users(named)
    welcome = sorted(pair for pair in merged if pair[0] not in erased)
    keys = transaction.user_keys([user for user, _ in welcome])
    pairs = zip(keys, (id for _, id in welcome), strict=True)
    return len(merged) - len(welcome), add_aliases(transaction, pairs)


def _adopt_key(transaction: Transaction, keys: set[str]) -> None:
    """Hashes mean something only under their key, and a database has one."""
    if keys <= {transaction.erasure_key.hex()}:
        return
    if transaction.last_erasure or len(keys) > 1:
        raise ConflictError("erasures of two databases cannot be merged: their hashes' keys differ")
    transaction.erasure_key = bytes.fromhex(keys.pop())
    transaction.connection.execute(state.update().values(erasure_key=transaction.erasure_key))
