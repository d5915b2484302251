"""Blocks: the parts of an import, which can be cut smaller and kept as bytes until their turn."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import orjson
from pydantic import BaseModel

from braid.changes import UNDATED
from braid.records import Item
from braid.store.columns import EventColumns
from braid.store.event_parts import WeightMode
from braid.store.events import accepted_events, ordered_by_person
from braid.store.items import create_items, find_missing, has_one_vector_length, hide_items
from braid.store.kinds import KINDS
from braid.store.transaction import Tally, Transaction

EVENTS_PER_BLOCK = 20_000
RECORDS_PER_BLOCK = 1_000

# The records of these blocks are plain ids or keys.
_CHORES: Mapping[str, Callable[..., Tally]] = {
    "new items": create_items,
    "missing items": hide_items,
}


@dataclass(frozen=True)
class Block:
    kind: str
    """One of `KINDS` or `_CHORES`."""
    records: Any
    """`EventColumns` for events, and otherwise a sequence."""
    options: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.records)

    def put(self, transaction: Transaction) -> Tally:
        put = _CHORES.get(self.kind) or KINDS[self.kind].put
        return put(transaction, self.records, **self.options)

    def may_lower_weights(self) -> bool:
        """Return whether `put` might refuse the block for lowering a running total."""
        if self.kind != "events" or self.options["mode"]:
            return False
        return bool((self.records.time == UNDATED).any())

    def part(self, start: int, size: int) -> Self:
        """Return about `size` records from `start` on, keeping together those of one identity."""
        end = min(start + size, len(self))
        while end < len(self) and self._identity(end) == self._identity(end - 1):
            end += 1

        if self.kind == "events":
            return replace(self, records=self.records.take(slice(start, end)).compacted())
        return replace(self, records=self.records[start:end])

    def split(self) -> Iterator[Self]:
        """Yield the records in blocks that are each quick to write to the database."""
        size = EVENTS_PER_BLOCK if self.kind == "events" else RECORDS_PER_BLOCK
        start = 0
        while start < len(self):
            part = self.part(start, size)
            yield part
            start += len(part)

    def to_bytes(self) -> bytes:
        if self.kind == "events":
            content: bytes = self.records.to_bytes()
        else:
            content = orjson.dumps(self.records, default=_as_json)
        return orjson.dumps([self.kind, self.options]) + b"\n" + content

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        header, _, content = stored.partition(b"\n")
        kind, options = orjson.loads(header)
        if kind == "events":
            return cls(kind, EventColumns.from_bytes(content), options)

        records = orjson.loads(content)
        if kind in KINDS:
            records = [_from_json(KINDS[kind].model, fields) for fields in records]
        return cls(kind, records, options)

    def _identity(self, position: int) -> Hashable:
        if self.kind == "events":  # Of those in a row, only events of one item can share one.
            return int(self.records.item[position])
        identity = KINDS[self.kind].identity if self.kind in KINDS else None
        return identity(self.records[position]) if identity else position


@dataclass(frozen=True)
class Plan:
    """All that an import has to store, in order."""

    blocks: Sequence[Block]
    tally: Tally = field(default_factory=Tally)
    """What became of the records that are in no block."""
    is_divisible: bool = True
    """Whether the blocks may be stored in separate transactions."""


def plan_events(transaction: Transaction, events: EventColumns, mode: WeightMode | None) -> Plan:
    """Plan to store events that are `compacted` and `grouped`."""
    accepted = ordered_by_person(transaction, accepted_events(transaction, events))
    blocks = [
        Block("new items", list(accepted.item_ids), {"presence": "present"}),
        Block("events", accepted, {"mode": mode}),
    ]
    return Plan(blocks, Tally(ignored=len(events) - len(accepted)))


def plan_items(
    transaction: Transaction, items: Sequence[Item], hide_missing: bool, max_hidden: float | None
) -> Plan:
    """Plan to store items and, with `hide_missing`, to hide the others."""
    [described] = plan_records(transaction, "items", items).blocks
    blocks = [replace(described, options={"shows_missing": hide_missing})]

    # Otherwise the items' keys would depend on the step in which each is first linked to.
    if any(item.links for item in items):
        blocks.insert(0, Block("new items", [item.id for item in items], {"presence": "cited"}))
    if hide_missing:
        blocks.append(Block("missing items", find_missing(transaction, items, max_hidden)))
    return Plan(blocks, is_divisible=has_one_vector_length(transaction, items))


def plan_records(transaction: Transaction, kind: str, records: Sequence[Any]) -> Plan:
    """Plan to store records of any kind but events."""
    identity = KINDS[kind].identity
    if identity is None:
        return Plan([Block(kind, records)], is_divisible=False)
    if check := KINDS[kind].check:
        check(transaction, records)

    groups: dict[Hashable, list[Any]] = {}
    for record in records:
        groups.setdefault(identity(record), []).append(record)
    return Plan([Block(kind, [record for group in groups.values() for record in group])])


def _as_json(value: BaseModel | bytes) -> object:
    """Return the fields that a record was given, or a vector as text."""
    if isinstance(value, bytes):
        return value.hex()
    return {name: getattr(value, name) for name in sorted(value.model_fields_set)}


def _from_json(model: type[BaseModel], fields: dict[str, Any]) -> BaseModel:
    """Return the record that `_as_json` wrote, which needs no second validation."""
    if fields.get("vector") is not None:
        fields["vector"] = bytes.fromhex(fields["vector"])
    return model.model_construct(**fields)
