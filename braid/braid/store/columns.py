"""Events in columns, so that millions of them can be staged without an object for each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from braid.arrays import Array, Mask, packed
from braid.changes import UNDATED
from braid.records import Event


@dataclass(frozen=True)
class EventColumns:
    """Valid events, in their order of arrival. An optional column is None if no event has it."""

    user_ids: Sequence[str]
    item_ids: Sequence[str]
    type_names: Sequence[str]
    user: Array
    """Positions in `user_ids`, which are distinct. `item` and `type` are alike."""
    item: Array
    type: Array
    time: Array
    rating: Array
    """NaN where the event has none."""
    weight: Array
    review: Array | None = None
    """Text or None for each event. `id` and `recommendation` are alike."""
    id: Array | None = None
    value: Array | None = None
    """NaN where the event has none."""
    recommendation: Array | None = None
    origin: Array | None = None
    """Set by the store: the origin of each event that came under an alias, and otherwise None."""

    @classmethod
    def of(cls, events: Sequence[Event], times: Sequence[int] | None = None) -> Self:
        """Put records in columns. `times` takes the place of their timestamps."""
        if times is None:
            times = [UNDATED if event.timestamp is None else event.timestamp for event in events]

        user_ids, user = _encode(event.user for event in events)
        item_ids, item = _encode(event.item for event in events)
        type_names, type = _encode(event.type_name for event in events)
        return cls(
            user_ids,
            item_ids,
            type_names,
            user,
            item,
            type,
            time=np.array(times, np.int64),
            rating=np.array([event.rating for event in events], np.float64),
            weight=np.array([event.weight or 1.0 for event in events], np.float64),
            review=_optional_texts([event.review or None for event in events]),
            id=_optional_texts([event.id for event in events]),
            value=np.array([event.value for event in events], np.float64),
            recommendation=_optional_texts([event.recommendation for event in events]),
        )

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: Array | slice) -> Self:
        """Return the events at these positions, or those that a mask marks."""
        columns: dict[str, Any] = {
            name: field[rows] for name, field in vars(self).items() if isinstance(field, np.ndarray)
        }
        return replace(self, **columns)

    def compacted(self) -> Self:
        """Keep only the ids in use, in order of appearance, so that equal input gets equal keys."""
        user_ids, user = _in_order_of_use(self.user_ids, self.user)
        item_ids, item = _in_order_of_use(self.item_ids, self.item)
        return replace(self, user_ids=user_ids, user=user, item_ids=item_ids, item=item)

    def grouped(self) -> Self:
        """Return the events sorted by user and item, and otherwise in their order of arrival."""
        pairs = packed(self.user, self.item)
        order = pairs.argsort()

        # Most pairs have one event, so only the others pay for a stable sort.
        repeated = ~is_single(run_starts(pairs[order]))
        rows = order[repeated]
        order[repeated] = rows[np.lexsort((rows, pairs[rows]))]
        return self.take(order)


def run_starts(*columns: Array) -> Mask:
    """Mark the first row of each run of rows that are equal in all the columns."""
    starts = np.zeros(len(columns[0]), np.bool_)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def is_single(starts: Mask) -> Mask:
    """Mark the rows that are a whole run, given the `run_starts`."""
    return starts & np.roll(starts, -1)


def _encode(names: Iterable[str]) -> tuple[list[str], Array]:
    """Return the distinct names, and each name's position among them."""
    positions: dict[str, int] = {}
    codes = [positions.setdefault(name, len(positions)) for name in names]
    return list(positions), np.array(codes, np.int32)


def _optional_texts(texts: list[str | None]) -> Array | None:
    return np.array(texts, object) if any(texts) else None


def _in_order_of_use(names: Sequence[str], codes: Array) -> tuple[list[str], Array]:
    first_use = np.full(len(names), len(codes))
    np.minimum.at(first_use, codes, np.arange(len(codes)))

    order = first_use.argsort()
    used = order[: np.count_nonzero(first_use < len(codes))]
    new_codes = order.argsort().astype(np.int32)
    return [names[code] for code in used.tolist()], new_codes[codes]
