"""What a source is, and the batches of users and items that it reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask, Matrix, Vector
from braid.changes import Attribute, StoredItem
from braid.errors import BraidError
from braid.feedback import Pairs
from braid.kernels.grouping import group_by
from braid.model.encoding import Encoding, Parameters
from braid.model.sources import SourceName

AnyBatch = TypeVar("AnyBatch", bound="Batch")


@dataclass(frozen=True)
class Source(Generic[AnyBatch]):
    """One way to turn users or items into rows that a model can read."""

    name: SourceName
    transform: Callable[[AnyBatch], CSRMatrix]
    """Returns a row for each member of a batch. A row must not depend on the other members."""
    dense: Callable[[AnyBatch], Matrix] | None = None
    """Returns a dense form as well: a row of length 1 for each member, or zeros for none.

    The default model keeps an item source's rows as the live table under the source's name.
    """
    fit: Callable[[AnyBatch], Parameters] | None = None
    """Returns what `transform` needs to have learned, given all the users or items in training.

    The snapshot stores it, and `transform` finds it in `batch.encoding.parameters[name]`.
    """
    fingerprint: Callable[[AnyBatch], Array] | None = None
    """Returns a uint64 hash of the records that each row is made from, or 0 if there are none.

    A user or item whose hash has changed since training is solved again. A source that is derived
    from another source needs no hash of its own.
    """
    setting: str | None = None
    """If the default model's factors use this source, the name of the setting that weighs it."""


class Batch:
    """Some users or items. Calling it with a source's name returns their rows in that source."""

    def __init__(self, sources: Mapping[SourceName, Source[Any]], encoding: Encoding) -> None:
        self.encoding = encoding
        self._sources = sources
        self._rows: dict[SourceName, CSRMatrix] = {}
        self._dense_rows: dict[SourceName, Matrix] = {}

    def __call__(self, name: SourceName) -> CSRMatrix:
        if name not in self._rows:
            if name not in self._sources:
                raise BraidError(f"there is no source called {name!r}")
            self._rows[name] = self._sources[name].transform(self)
        return self._rows[name]

    def dense(self, name: SourceName) -> Matrix:
        """Return the members' rows in the dense form of a source that has one."""
        if name not in self._dense_rows:
            transform = self._sources[name].dense
            assert transform
            self._dense_rows[name] = transform(self)
        return self._dense_rows[name]

    def with_rows(self, rows: Mapping[SourceName, CSRMatrix]) -> Self:
        """Return the batch, having given it rows that are already known."""
        self._rows.update(rows)
        return self

    def fit(self) -> dict[SourceName, Parameters]:
        """Return the parameters of each source that has any, learned from this batch."""
        return {name: source.fit(self) for name, source in self._sources.items() if source.fit}

    def fingerprints(self) -> Array:
        """Return a hash of each member's inputs, other than its feedback."""
        hashes = [each.fingerprint(self) for each in self._sources.values() if each.fingerprint]
        total: Array = sum(hashes[1:], hashes[0])
        return total


class Records(Protocol):
    """The records that a batch of items is read from: the live state, or the training data."""

    def item(self, key: int) -> StoredItem: ...

    def text_fingerprints(self, items: Indices) -> Array: ...

    def links_of(self, items: Indices) -> CSRMatrix: ...

    def pairs_of_items(self, items: Indices) -> Pairs: ...

    def pairs_of_users(self, users: Indices) -> Pairs: ...


class ItemBatch(Batch):
    """Some items, by their sorted keys."""

    def __init__(
        self,
        sources: Mapping[SourceName, Source["ItemBatch"]],
        encoding: Encoding,
        records: Records,
        keys: Indices,
    ) -> None:
        super().__init__(sources, encoding)
        self.records = records
        self.keys = keys

    @cached_property
    def items(self) -> list[StoredItem]:
        return [self.records.item(key) for key in self.keys.tolist()]

    @cached_property
    def pairs(self) -> Pairs:
        """All the pairs of these items, sorted by user."""
        return self.records.pairs_of_items(self.keys)

    @cached_property
    def owners(self) -> Indices:
        """The position in the batch of each pair's item."""
        if len(self.keys) and self.keys[-1] == len(self.keys) - 1:
            return self.pairs["item"].copy()
        return self.keys.searchsorted(self.pairs["item"]).astype(np.int32)

    def by_item(self, columns: Array, values: Vector, keep: Mask) -> CSRMatrix:
        """Return a row for each item, given a column and a value for each of `pairs`."""
        indptr, order = group_by(self.owners[keep], len(self.keys))
        return CSRMatrix(indptr, columns[keep][order].astype(np.int32), values[keep][order])


class UserBatch(Batch):
    """Some users."""

    def __init__(
        self,
        sources: Mapping[SourceName, Source["UserBatch"]],
        encoding: Encoding,
        rows: Indices,
        pairs: Pairs,
        starts: Array,
        trust: CSRMatrix,
        attributes: Sequence[Mapping[str, Attribute]],
    ) -> None:
        super().__init__(sources, encoding)
        self.rows = rows
        """Each user's row in the snapshot, or -1 if training did not see them."""
        self.pairs = pairs
        self.starts = starts
        """Where each user's pairs start, and where the last user's end."""
        self.trust = trust
        """The snapshot rows of the other users whom each one trusts."""
        self.attributes = attributes


def column_fingerprints(matrix: CSRMatrix) -> Array:
    """Return a hash of each row's columns that does not depend on their order; 0 for none."""
    if not len(matrix.indices):
        return np.zeros(matrix.height, np.uint64)

    mixed = (matrix.indices.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    sums = np.zeros(len(mixed) + 1, np.uint64)
    (mixed ^ (mixed >> np.uint64(29))).cumsum(out=sums[1:])
    return sums[matrix.indptr[1:]] - sums[matrix.indptr[:-1]]
