"""What keeps deleted items and erased users from coming back, in a form that can be moved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from braid.records import Id, Time
from braid.store.aliases import Alias, add_aliases, find_aliases
from braid.store.erasing import apply_erasures
from braid.store.erasures import Erasure, find_shared_erasures
from braid.store.items import delete_item, item_keys
from braid.store.merging import merge_users
from braid.store.schema import aliases, erasures, items, users
from braid.store.transaction import Tally, Transaction
from braid.store.users import absent_after_erasure
from braid.times import format_time

_DELETED_ITEMS = sa.select(items.c.id).where(items.c.presence == "deleted").order_by(items.c.key)
_ALIASES = (
    sa.select(aliases.c.id, users.c.id)
    .join_from(aliases, users, users.c.key == aliases.c.user_key)
    .order_by(aliases.c.user_key, aliases.c.id)
)
_ERASURES = sa.select(*erasures.c["digest", "time", "key"]).order_by(erasures.c.digest)


class Deletion(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["item", "alias", "erasure"]
    id: Id
    """An item's id, a merged visitor's, or the keyed hash of an erased user's."""
    into: Id | None = None
    key: Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{2}){16,64}$")] | None = None
    timestamp: Time | None = None

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if self.kind == "erasure" and None in (self.key, self.timestamp):
            raise ValueError("an erasure needs its key and timestamp")
        if self.kind == "alias" and self.into in (None, self.id):
            raise ValueError("an alias needs the other user that it was merged into")
        return self


def read_deletions(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    """Yield every deleted item, alias and erasure, with the fields of a `Deletion`."""
    blank = dict.fromkeys(Deletion.model_fields)
    for id in connection.scalars(_DELETED_ITEMS).all():
        yield blank | {"kind": "item", "id": id}

    for id, user in connection.execute(_ALIASES).all():
        if id != user:
            yield blank | {"kind": "alias", "id": id, "into": user}

    for digest, time, key in connection.execute(_ERASURES).all():
        erasure = {"kind": "erasure", "id": digest, "key": key.hex()}
        yield blank | erasure | {"timestamp": format_time(time)}


def put_deletions(transaction: Transaction, deletions: Sequence[Deletion]) -> Tally:
    """Delete the items, erase the users and merge the aliases, whether or not they are stored."""
    item_ids = list(dict.fromkeys(one.id for one in deletions if one.kind == "item"))
    merges = {(one.id, one.into) for one in deletions if one.kind == "alias" and one.into}
    erased = [
        Erasure(one.id, one.timestamp or 0, bytes.fromhex(one.key))
        for one in deletions
        if one.kind == "erasure" and one.key
    ]

    added = _delete_items(transaction, item_ids)
    added += apply_erasures(transaction, erased)

    absent = absent_after_erasure(transaction, {into for _, into in merges})
    accepted = sorted((id, into) for id, into in merges if into not in absent)
    added += _put_aliases(transaction, accepted)

    distinct = len(item_ids) + len({erasure.digest for erasure in erased}) + len(merges)
    ignored = len(merges) - len(accepted)
    return Tally(
        added=added,
        combined=len(deletions) - distinct,
        present=distinct - added - ignored,
        ignored=ignored,
    )


def _delete_items(transaction: Transaction, ids: Sequence[str]) -> int:
    """Delete items, known or not, and return how many were not deleted before."""
    deleted = set(transaction.connection.scalars(_DELETED_ITEMS))
    new_ids = [id for id in ids if id not in deleted]
    item_keys(transaction, new_ids, "cited")
    for id in new_ids:
        delete_item(transaction, id)
    return len(new_ids)


def _put_aliases(transaction: Transaction, merges: Sequence[tuple[str, str]]) -> int:
    """Merge the first id of each pair into the second, and return how many aliases were new."""
    owner_counts = Counter(id for id, _ in merges)
    shared = {id for id, count in owner_counts.items() if count > 1}
    shared |= find_shared_erasures(transaction, owner_counts)
    known = find_aliases(transaction, {id for merge in merges for id in merge})
    keys = known.user_keys(transaction, [into for _, into in merges])

    added = 0
    for (id, into), key in zip(merges, keys, strict=True):
        if key in known.owners.get(id, ()):
            continue
        added += 1
        # Nothing tells whose the events under a shared id are, so they stay.
        if id not in shared and transaction.find_users([id]):
            merge_users(transaction, id, into)
        else:  # What came under the id may be here already, under the merged user's.
            [key] = find_aliases(transaction, [into]).user_keys(transaction, [into])
            add_aliases(transaction, key, [Alias(id, is_traced=False)])
    return added
