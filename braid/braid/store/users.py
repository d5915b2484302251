"""Users' attributes, and whose undated records to accept after an erasure."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from braid import limits
from braid.changes import Attribute
from braid.records import Item, User, merge_attributes
from braid.store.aliases import find_aliases
from braid.store.dialects import among, replace
from braid.store.erasures import erasure_times
from braid.store.schema import users
from braid.store.transaction import Tally, Transaction

_PROFILES = sa.select(users.c.key, users.c.attributes, users.c.attribute_origins).where(
    among(users.c.key, "keys")
)
_ROWS = sa.select(users).where(among(users.c.key, "keys"))


class _Profile(NamedTuple):
    attributes: Mapping[str, Attribute] = {}
    origins: Mapping[str, int] = {}
    """The origin of each attribute that came under an alias."""

    def updated(self, record: User, origin: int | None) -> "_Profile":
        """Apply a record. One that came under an alias changes nothing that came otherwise."""
        attributes = merge_attributes(self.attributes, record)
        origins = dict(self.origins)
        if origin is None:
            for name in record.attributes or ():
                origins.pop(name, None)
        else:
            origins |= dict.fromkeys(attributes.keys() - self.attributes.keys(), origin)
            attributes |= self.without(origin).attributes
        return _Profile(attributes, {name: origins[name] for name in attributes if name in origins})

    def without(self, origin: int) -> "_Profile":
        """Return the profile less what came under one alias."""
        attributes = {n: v for n, v in self.attributes.items() if self.origins.get(n) != origin}
        return _Profile(attributes, {n: o for n, o in self.origins.items() if o != origin})


def put_users(transaction: Transaction, records: Sequence[User]) -> Tally:
    """Apply user records in turn."""
    refused = refused_users(transaction, {record.id for record in records})
    accepted = [record for record in records if record.id not in refused]
    ids = list(dict.fromkeys(record.id for record in accepted))
    aliases = find_aliases(transaction, ids)
    known_keys = {**transaction.find_users(ids), **aliases.forwarded}
    before = _read_profiles(transaction, known_keys.values())

    # New users go by their ids here: nothing may be written while a record can still be refused.
    after: dict[int | str, _Profile] = dict(before.items())
    for record in accepted:
        user = known_keys.get(record.id, record.id)
        after[user] = after.get(user, _Profile()).updated(record, aliases.origin(record.id))

    new_ids = [id for id in ids if id not in known_keys]
    new_keys = transaction.user_keys(new_ids)
    added = {key: after[id] for id, key in zip(new_ids, new_keys, strict=True)}
    changed = {key: after[key] for key in before if _stored(after[key]) != _stored(before[key])}
    _write_profiles(transaction, added | changed)
    if transaction.may_repeat_an_import:
        transaction.stamp_users(before)
    return Tally(
        added=len(added),
        changed=len(changed),
        combined=len(accepted) - len(after),
        present=len(before) - len(changed),
        ignored=len(records) - len(accepted),
    )


def check_attributes(
    table: sa.Table, transaction: Transaction, records: Sequence[User | Item]
) -> None:
    """Raise InvalidError if the records would give a user or an item too many attributes."""
    records = [record for record in records if "attributes" in record.model_fields_set]
    query = sa.select(table.c.id, table.c.attributes).where(among(table.c.id, "ids"))
    rows = transaction.connection.execute(query, {"ids": [record.id for record in records]})
    attributes = {id: orjson.loads(stored or "{}") for id, stored in rows}
    for record in records:
        attributes[record.id] = merge_attributes(attributes.get(record.id, {}), record)


def move_attributes(transaction: Transaction, old_key: int, new_key: int, origin: int) -> None:
    """Give a user those attributes of another that they lack, as far as there is room."""
    profiles = _read_profiles(transaction, [old_key, new_key])
    old = profiles[old_key]
    new = profiles[new_key]

    lacking = (name for name in old.attributes if name not in new.attributes)
    if names := list(islice(lacking, max(limits.MAX_ATTRIBUTES - len(new.attributes), 0))):
        attributes = {**new.attributes, **{name: old.attributes[name] for name in names}}
        origins = {**new.origins, **{name: old.origins.get(name, origin) for name in names}}
        _write_profiles(transaction, {new_key: _Profile(attributes, origins)})


def remove_attributes_from(transaction: Transaction, key: int, origin: int) -> None:
    """Remove those of a user's attributes that came under one alias."""
    profile = _read_profiles(transaction, [key])[key]
    _write_profiles(transaction, {key: profile.without(origin)})


def refused_users(transaction: Transaction, ids: Iterable[str]) -> set[str]:
    """Return the ids whose records without a date, such as trust, are to be ignored.

    A file may be older than an erasure, so it never speaks for an erased id. A request does once
    the id is in use again.
    """
    if transaction.is_import:
        return set(erasure_times(transaction, ids))
    return absent_after_erasure(transaction, ids)


def absent_after_erasure(transaction: Transaction, ids: Iterable[str]) -> set[str]:
    """Return the ids that were erased, and are not in use again."""
    erased = set(erasure_times(transaction, ids))
    if not erased:
        return erased
    return (
        erased
        - transaction.find_users(erased).keys()
        - find_aliases(transaction, erased).owners.keys()
    )


def _read_profiles(transaction: Transaction, keys: Iterable[int]) -> dict[int, _Profile]:
    rows = transaction.connection.execute(_PROFILES, {"keys": list(keys)})
    return {
        key: _Profile(orjson.loads(attributes or "{}"), orjson.loads(origins or "{}"))
        for key, attributes, origins in rows
    }


def _write_profiles(transaction: Transaction, profiles: Mapping[int, _Profile]) -> None:
    """Replace these users' whole rows, which is many times quicker than updating each in turn."""
    rows = []
    for row in transaction.connection.execute(_ROWS, {"keys": list(profiles)}).all():
        stamp = {"change": max(row.change, transaction.number)}
        values = row._asdict() | _stored(profiles[row.key]) | stamp
        rows.append(tuple(values.values()))

    replace(transaction.connection, users, users.c.keys(), rows)
    transaction.changed |= bool(rows)


def _stored(profile: _Profile) -> dict[str, str | None]:
    """Return a profile as its columns hold it: JSON, or None for nothing."""
    columns = {"attributes": profile.attributes, "attribute_origins": profile.origins}
    return {name: orjson.dumps(v).decode() if v else None for name, v in columns.items()}
