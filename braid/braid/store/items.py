"""Creating, changing, hiding and deleting items, and the links between them."""

from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple, Self, cast

import orjson
import sqlalchemy as sa

from braid.changes import Presence
from braid.errors import ConflictError, InvalidError, NotFoundError
from braid.records import VECTOR_ENTRY, Item, Link, merge_attributes
from braid.store import edges
from braid.store.compiled import CompiledQuery
from braid.store.dialects import among, insert, replace
from braid.store.schema import items, links
from braid.store.transaction import Tally, Transaction, find_key

USUAL_HIDDEN_SHARE = 0.2  # a catalogue file that lacks more of the items may have been cut off
USUAL_HIDDEN_COUNT = 5  # so few are usual in a catalogue of any size


class _Content(NamedTuple):
    """What is stored of an item, by the names of its columns."""

    presence: Presence
    arrived: int
    published: int
    expires: int | None = None
    hidden: bool = False
    missing: bool = False
    title: str | None = None
    tags: str = "[]"
    attributes: str = "{}"
    text: str | None = None
    vector: bytes | None = None
    has_record: bool = False

    @classmethod
    def blank(cls, presence: Presence, now: int) -> Self:
        return cls(presence, arrived=now, published=now)

    def updated(self, record: Item) -> Self:
        """Return the content with the fields that the record has."""
        given = record.model_fields_set
        values: dict[str, Any] = {
            "title": record.title or None,
            "text": record.text or None,
            "tags": orjson.dumps(record.tags or []).decode(),
            "hidden": bool(record.hidden),
            "published": self.arrived if record.published is None else record.published,
            "expires": record.expires,
            "vector": record.vector or None,
        }
        changes = {name: value for name, value in values.items() if name in given}
        if "attributes" in given:
            attributes = merge_attributes(orjson.loads(self.attributes), record)
            changes["attributes"] = orjson.dumps(attributes).decode()
        if "hidden" in given:
            changes["missing"] = False
        return self._replace(**changes, has_record=True)


_WRITTEN_COLUMNS = ("key", "id", "change", *_Content._fields)
_KEYS = CompiledQuery(
    sa.select(items.c.id, items.c.key, items.c.presence).where(among(items.c.id, "ids"))
)
_CONTENTS = sa.select(items.c.id, items.c.key, items.c.change, *items.c[_Content._fields]).where(
    among(items.c.id, "ids")
)
_IS_SHOWN = (items.c.presence == "present") & ~items.c.hidden
_OTHER_VECTOR = (
    sa.select(sa.func.length(items.c.vector))
    .where(items.c.vector.is_not(None), ~among(items.c.id, "ids"))
    .limit(1)
)


def item_keys(transaction: Transaction, ids: Sequence[str], presence: Presence) -> list[int]:
    """Return these items' keys. Unknown ones are created, and an event makes cited ones present."""
    named = transaction.named_items
    known_keys = list(map(named.get, ids))
    others = [id for id, key in zip(ids, known_keys, strict=True) if key is None]
    if not others:
        return cast(list[int], known_keys)

    found = _KEYS.all(transaction.connection, ids=others)
    keys: dict[str, int] = {id: key for id, key, _ in found}
    blank = _Content.blank(presence, transaction.now)
    if presence == "present":
        cited = (key for _, key, stored_presence in found if stored_presence == "cited")
        transaction.stamp_items(cited, **blank._asdict())

    new_keys = {id: transaction.new_item_key() for id in dict.fromkeys(others) if id not in keys}
    rows = [(key, id, transaction.number, *blank) for id, key in new_keys.items()]
    insert(transaction.connection, items, _WRITTEN_COLUMNS, rows)

    keys |= new_keys
    if presence == "present":
        named |= keys
    return [keys[id] if key is None else key for id, key in zip(ids, known_keys, strict=True)]


def create_items(transaction: Transaction, ids: Sequence[str], presence: Presence) -> Tally:
    """Give keys to those of the items that have none, ahead of the records that name them."""
    item_keys(transaction, ids, presence)
    return Tally()


def put_items(
    transaction: Transaction, records: Sequence[Item], shows_missing: bool = False
) -> Tally:
    """Apply records in turn. `shows_missing` shows again the items that `hide_items` hid."""
    rows = transaction.connection.execute(_CONTENTS, {"ids": [r.id for r in records]}).all()
    keys: dict[str, int] = {row.id: row.key for row in rows}
    stored = {id: _Content(*content) for id, _, _, *content in rows}
    before = {id: content for id, content in stored.items() if content.presence == "present"}
    deleted = {id for id, content in stored.items() if content.presence == "deleted"}

    accepted = _without_updates_to_deleted(records, deleted)
    after: dict[str, _Content] = {}
    blank = _Content.blank("present", transaction.now)
    for record in accepted:
        content = after.get(record.id) or before.get(record.id, blank)
        if shows_missing and content.missing:
            content = content._replace(hidden=False, missing=False)
        after[record.id] = content.updated(record)

    if any(record.vector for record in accepted):
        _check_vector_lengths(transaction, after)

    changed = {id: content for id, content in after.items() if content != before.get(id)}
    keys |= _write_contents(transaction, changed, keys, {row.id: row.change for row in rows})
    touched = {keys[id] for id in changed} | _put_declared_links(transaction, accepted, keys)
    if transaction.may_repeat_an_import:
        transaction.stamp_items(keys[id] for id in after)

    added = sum(not before.get(id, blank).has_record for id in after)
    return Tally(
        added=added,
        changed=len(touched) - added,
        combined=len(accepted) - len(after),
        present=len(after) - len(touched),
        ignored=len(records) - len(accepted),
    )


def has_one_vector_length(transaction: Transaction, records: Sequence[Item]) -> bool:
    """Return whether the records' vectors are as long as each other and as the stored ones."""
    lengths = {len(record.vector) for record in records if record.vector}
    if lengths:
        lengths.update(transaction.connection.scalars(_OTHER_VECTOR, {"ids": []}))
    return len(lengths) <= 1


def find_missing(
    transaction: Transaction, catalogue: Sequence[Item], max_share: float | None
) -> list[int]:
    """Return the keys of the shown items that a catalogue lacks.

    Raises ConflictError if they are more than `max_share` of the shown items, from 0 to 1, or an
    unusual share if none is given.
    """
    if not catalogue:
        raise InvalidError("there are no items to import, so every stored item would be hidden")

    given = {record.id for record in catalogue}
    shown = transaction.connection.execute(sa.select(*items.c["key", "id"]).where(_IS_SHOWN)).all()
    missing = [key for key, id in shown if id not in given]
    if not missing:
        return missing

    share = len(missing) / len(shown)
    if max_share is None:
        too_many = share > USUAL_HIDDEN_SHARE and len(missing) > USUAL_HIDDEN_COUNT
    else:
        too_many = share > max_share
    if too_many:
        needed = -(-100 * len(missing) // len(shown)) / 100
        raise ConflictError(
            f"the import would hide {len(missing):,} of {len(shown):,} items. Nothing was stored; "
            f"if the file is whole, pass --max-hidden {needed:g}"
        )
    return missing


def hide_items(transaction: Transaction, keys: Sequence[int]) -> Tally:
    """Hide the items that a catalogue lacked, unless they were hidden or deleted meanwhile."""
    query = sa.select(items.c.key).where(among(items.c.key, "keys"), _IS_SHOWN)
    shown = transaction.connection.scalars(query, {"keys": keys}).all()
    transaction.stamp_items(shown, hidden=True, missing=True)
    return Tally(hidden=len(shown))


def delete_item(transaction: Transaction, id: str) -> None:
    """Delete an item's content and links. Its row stays, so that events cannot bring it back."""
    key = find_key(transaction.connection, items, id)
    presence = transaction.connection.scalar(sa.select(items.c.presence).filter_by(key=key))
    if key is None or presence == "deleted":
        raise NotFoundError(f"there is no item {id!r}")

    edges.remove_edges_of(transaction, links, key)
    cleared = _Content.blank("deleted", transaction.now)._asdict()
    del cleared["has_record"]
    transaction.stamp_items([key], **cleared)


def put_links(transaction: Transaction, records: Sequence[Link]) -> Tally:
    ids = [id for record in records for id in (record.item, record.related)]
    keys = item_keys(transaction, ids, "cited")
    distinct = set(zip(keys[::2], keys[1::2], strict=True))
    added = edges.add_edges(transaction, links, distinct)
    return edges.tally_edges(len(records), len(distinct), len(added))


def delete_link(transaction: Transaction, item: str, related: str) -> int:
    """Remove the link that one item declared to another, and return 1, or 0 if there was none."""
    source = find_key(transaction.connection, items, item)
    target = find_key(transaction.connection, items, related)
    return edges.remove_edges(
        transaction, links, links.c.source == source, links.c.target == target
    )


def _without_updates_to_deleted(records: Sequence[Item], deleted: Set[str]) -> list[Item]:
    """Drop the records of deleted items, unless one of an item's records describes it anew."""
    described = {r.id for r in records if r.title or r.text or r.tags or r.vector}
    still_deleted = deleted - described
    return [record for record in records if record.id not in still_deleted]


def _check_vector_lengths(transaction: Transaction, contents: Mapping[str, _Content]) -> None:
    """Refuse contents that would leave the catalogue with vectors of two lengths."""
    expected = transaction.connection.scalar(_OTHER_VECTOR, {"ids": list(contents)})
    for id, content in contents.items():
        if content.vector is None:
            continue
        expected = expected or len(content.vector)
        if len(content.vector) != expected:
            raise InvalidError(
                f"vector: the item {id!r} has {len(content.vector) // VECTOR_ENTRY.itemsize:,} "
                f"numbers, and other items have {expected // VECTOR_ENTRY.itemsize:,}; to change "
                "the length, replace or clear every vector in one import"
            )


def _write_contents(
    transaction: Transaction,
    contents: Mapping[str, _Content],
    known_keys: Mapping[str, int],
    stamps: Mapping[str, int],
) -> dict[str, int]:
    """Write items' rows, and return the keys of those that are new. No stamp goes back."""
    new_keys = {id: transaction.new_item_key() for id in contents if id not in known_keys}
    for write, keys in ((insert, new_keys), (replace, known_keys)):
        rows = [
            (keys[id], id, max(stamps.get(id, 0), transaction.number), *contents[id])
            for id in contents
            if id in keys
        ]
        write(transaction.connection, items, _WRITTEN_COLUMNS, rows)

    transaction.changed |= bool(contents)
    return new_keys


def _put_declared_links(
    transaction: Transaction, records: Sequence[Item], keys: Mapping[str, int]
) -> set[int]:
    """Store the links that records declare, and return the keys of the items that this changes."""
    declared = {keys[r.id]: r.links or [] for r in records if "links" in r.model_fields_set}
    if not declared:
        return set()

    sources = [source for source, ids in declared.items() for _ in ids]
    targets = item_keys(transaction, [id for ids in declared.values() for id in ids], "cited")
    wanted = set(zip(sources, targets, strict=True))
    return edges.replace_edges(transaction, links, declared, wanted)
