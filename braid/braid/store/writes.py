"""The writes that a request can ask for, as values, so that several can share one commit.

A write that is refused raises before it changes anything, which is what makes each all or none
without savepoints.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

from pydantic import BaseModel

from braid.errors import BraidError
from braid.lists.placements import Placement
from braid.measurement.counting import Counts
from braid.records import Event, Item
from braid.store.counts import add_counts
from braid.store.erasing import erase_user
from braid.store.event_types import declare_types
from braid.store.events import Batch, delete_events, put_batches
from braid.store.items import delete_item, delete_link, put_items
from braid.store.kinds import KINDS
from braid.store.merging import merge_users
from braid.store.placements import delete_placement, put_placements
from braid.store.transaction import Transaction
from braid.store.trust import delete_trust
from braid.times import now


class SingleWrite(Protocol):
    def apply(self, transaction: Transaction) -> int:
        """Make the change, and return the number of records accepted, moved or deleted."""


@dataclass(frozen=True)
class PutEvents:
    """The commonest write. Neighbouring ones are applied together, so it has no `apply`."""

    records: Sequence[Event]
    arrival: int = field(default_factory=now)
    follows_merges: bool = True
    """Whether events under a merged id go to its user. If not, they are refused."""


Write = PutEvents | SingleWrite


@dataclass(frozen=True)
class PutItems:
    """Unlike `PutRecords`, it counts the updates to deleted items, which it accepts and ignores."""

    records: Sequence[Item]

    def apply(self, transaction: Transaction) -> int:
        put_items(transaction, self.records)
        return len(self.records)


@dataclass(frozen=True)
class PutRecords:
    """Stores records of one of the `KINDS`. Those that an erasure keeps out are not counted."""

    kind: str
    records: Sequence[BaseModel]

    def apply(self, transaction: Transaction) -> int:
        return len(self.records) - KINDS[self.kind].put(transaction, self.records).ignored


@dataclass(frozen=True)
class DeclareTypes:
    strengths: Mapping[str, float]

    def apply(self, transaction: Transaction) -> int:
        return declare_types(transaction, self.strengths)


@dataclass(frozen=True)
class DeleteEvents:
    """Deletes the events that match all that is given. An undated one is not `before` any time."""

    user: str | None = None
    item: str | None = None
    type: str | None = None
    before: int | None = None

    def apply(self, transaction: Transaction) -> int:
        return delete_events(transaction, self.user, self.item, self.type, self.before)


@dataclass(frozen=True)
class DeleteItem:
    id: str

    def apply(self, transaction: Transaction) -> int:
        delete_item(transaction, self.id)
        return 1


@dataclass(frozen=True)
class DeleteLink:
    item: str
    related: str

    def apply(self, transaction: Transaction) -> int:
        return delete_link(transaction, self.item, self.related)


@dataclass(frozen=True)
class DeleteTrust:
    user: str
    trusts: str

    def apply(self, transaction: Transaction) -> int:
        return delete_trust(transaction, self.user, self.trusts)


@dataclass(frozen=True)
class EraseUser:
    id: str

    def apply(self, transaction: Transaction) -> int:
        return int(erase_user(transaction, self.id))


@dataclass(frozen=True)
class MergeUsers:
    source: str
    into: str

    def apply(self, transaction: Transaction) -> int:
        return merge_users(transaction, self.source, self.into)


@dataclass(frozen=True)
class PutPlacements:
    by_name: Mapping[str, Placement]

    def apply(self, transaction: Transaction) -> int:
        return put_placements(transaction, self.by_name)


@dataclass(frozen=True)
class DeletePlacement:
    name: str

    def apply(self, transaction: Transaction) -> int:
        delete_placement(transaction, self.name)
        return 1


@dataclass(frozen=True)
class AddCounts:
    counts: Counts

    def apply(self, transaction: Transaction) -> int:
        add_counts(transaction, self.counts)
        return len(self.counts)


def apply_all(transaction: Transaction, writes: Sequence[Write]) -> list[int | BraidError]:
    """Apply writes in turn, and return each one's count or the error that refused it."""
    outcomes: list[int | BraidError] = []
    for _, neighbours in groupby(writes, type):
        batches = []
        for write in neighbours:
            if isinstance(write, PutEvents):
                batches.append(Batch(write.records, write.arrival, write.follows_merges))
                continue
            try:
                outcomes.append(write.apply(transaction))
            except BraidError as error:
                outcomes.append(error)
        if batches:
            outcomes += put_batches(transaction, batches)
    return outcomes
