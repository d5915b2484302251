"""Creating, changing, hiding and deleting items."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import orjson
import sqlalchemy as sa

from braid import limits
from braid.changes import Presence
from braid.errors import InvalidError, NotFoundError
from braid.records import Item
from braid.store.dialects import among, insert, replace
from braid.store.edges import add_edges, remove_edges_of, replace_edges
from braid.store.schema import items, links
from braid.store.transaction import Tally, Transaction, find_key

_KEYS = sa.select(items.c.id, items.c.key, items.c.presence).where(among(items.c.id, "ids"))
_ROWS = sa.select(items).where(among(items.c.id, "ids"))


class _Content(NamedTuple):
    """The columns after key, id and change."""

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

    @classmethod
    def blank(cls, presence: Presence, now: int) -> Self:
        return cls(presence, now, now)

    def updated(self, record: Item) -> Self:
        given = record.model_fields_set
        values: dict[str, Any] = {
            "title": record.title or None,
            "text": record.text or None,
            "tags": orjson.dumps(record.tags or []).decode(),
            "hidden": bool(record.hidden),
            "published": self.arrived if record.published is None else record.published,
            "expires": record.expires,
        }
        if "attributes" in given:
            values["attributes"] = self._merged_attributes(record)
        kept: dict[str, Any] = self._asdict() | {"missing": self.missing and "hidden" not in given}
        return type(self)(**kept | {name: values[name] for name in given & values.keys()})

    def _merged_attributes(self, record: Item) -> str:
        both = (
            {} if record.attributes is None else orjson.loads(self.attributes) | record.attributes
        )
        merged = {name: value for name, value in both.items() if value is not None}
        if len(merged) > limits.MAX_ATTRIBUTES:
            raise InvalidError(
                f"attributes: the item {record.id!r} would have more than {limits.MAX_ATTRIBUTES:,}"
            )
        return orjson.dumps(merged).decode()


def item_keys(transaction: Transaction, ids: Sequence[str], presence: Presence) -> list[int]:
    """The keys of these items. Unknown ones are created, and an event makes a cited one present."""
    found = transaction.connection.execute(_KEYS, {"ids": list(ids)}).all()
    keys: dict[str, int] = {id: key for id, key, _ in found}
    blank = _Content.blank(presence, transaction.now)
    if presence == "present":
        transaction.stamp_items((key for _, key, was in found if was == "cited"), **blank._asdict())
    new = {id: transaction.new_item_key() for id in dict.fromkeys(ids) if id not in keys}
    rows = [(key, id, transaction.number, *blank) for id, key in new.items()]
    insert(transaction.connection, items, rows)
    keys |= new
    return [keys[id] for id in ids]


def put_items(transaction: Transaction, records: Sequence[Item], whole: bool = False) -> Tally:
    """Apply records in turn. If they are the `whole` catalogue, hide the items that they lack."""
    if whole and not records:
        raise InvalidError("there are no items to import, so every stored item would be hidden")
    connection = transaction.connection
    rows = connection.execute(_ROWS, {"ids": [record.id for record in records]}).all()
    keys: dict[str, int] = {row[1]: row[0] for row in rows}
    before = {row[1]: _Content(*row[3:]) for row in rows if row.presence == "present"}
    blank = _Content.blank("present", transaction.now)
    after: dict[str, _Content] = {}
    for record in records:
        content = after.get(record.id) or before.get(record.id, blank)
        if whole and content.missing:
            content = content._replace(hidden=False, missing=False)
        after[record.id] = content.updated(record)

    first_new = transaction.next_item
    keys |= {id: transaction.new_item_key() for id in after if id not in keys}
    written = [
        (keys[id], id, transaction.number, *content)
        for id, content in after.items()
        if content != before.get(id)
    ]
    insert(connection, items, [row for row in written if row[0] >= first_new])
    replace(connection, items, [row for row in written if row[0] < first_new])
    transaction.changed |= bool(written)

    touched = {row[0] for row in written} | _put_declared_links(transaction, records, keys)
    added = sum(keys[id] in touched and _is_bare(before.get(id)) for id in after)
    return Tally(
        added=added,
        changed=len(touched) - added,
        combined=len(records) - len(after),
        present=len(after) - len(touched),
        hidden=_hide_others(transaction, set(keys.values())) if whole else 0,
    )


def put_links(transaction: Transaction, pairs: Sequence[tuple[str, str]]) -> Tally:
    keys = item_keys(transaction, [id for pair in pairs for id in pair], "cited")
    return add_edges(transaction, links, zip(keys[::2], keys[1::2], strict=True))


def delete_item(transaction: Transaction, id: str) -> None:
    """The row stays, so that events keep their item and cannot bring it back."""
    key = find_key(transaction.connection, items, id)
    presence = transaction.connection.scalar(sa.select(items.c.presence).filter_by(key=key))
    if key is None or presence == "deleted":
        raise NotFoundError(f"there is no item {id!r}")
    remove_edges_of(transaction, links, key)
    transaction.stamp_items([key], **_Content.blank("deleted", transaction.now)._asdict())


def _is_bare(content: _Content | None) -> bool:
    """Whether no record had described the item; events alone may have created it."""
    return content is None or content == _Content.blank("present", content.arrived)


def _put_declared_links(
    transaction: Transaction, records: Sequence[Item], keys: dict[str, int]
) -> set[int]:
    declared = {keys[r.id]: r.links or [] for r in records if "links" in r.model_fields_set}
    if not declared:
        return set()
    sources = [source for source, ids in declared.items() for _ in ids]
    targets = item_keys(transaction, [id for ids in declared.values() for id in ids], "cited")
    return replace_edges(transaction, links, list(declared), zip(sources, targets, strict=True))


def _hide_others(transaction: Transaction, kept: set[int]) -> int:
    shown = sa.select(items.c.key).where(items.c.presence == "present", ~items.c.hidden)
    others = set(transaction.connection.scalars(shown)) - kept
    transaction.stamp_items(others, hidden=True, missing=True)
    return len(others)
