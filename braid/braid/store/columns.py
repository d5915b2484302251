"""Events in columns, so that millions of them can be staged without an object for each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from braid import limits
from braid.arrays import Array, Mask, packed
from braid.changes import UNDATED
from braid.records import Event


@dataclass(frozen=True)
class EventColumns:
    """Valid events, in their order of arrival."""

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
    """Text or None for each event."""

    @classmethod
    def of(cls, events: Sequence[Event], undated: int | Sequence[int] = UNDATED) -> Self:
        """`undated` is the time of those that have no timestamp: one for all, or one each."""
        user_ids, user = _encode(event.user for event in events)
        item_ids, item = _encode(event.item for event in events)
        type_names, type = _encode(event.type_name for event in events)
        stamps = np.array([UNDATED if e.timestamp is None else e.timestamp for e in events], "i8")
        return cls(
            user_ids,
            item_ids,
            type_names,
            user,
            item,
            type,
            time=np.where(stamps == UNDATED, undated, stamps).astype(np.int64),
            rating=np.array([event.rating for event in events], np.float64),
            weight=np.array([event.weight or 1.0 for event in events], np.float64),
            review=np.array([event.review or None for event in events], object),
        )

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: Array | slice) -> Self:
        return replace(
            self,
            user=self.user[rows],
            item=self.item[rows],
            type=self.type[rows],
            time=self.time[rows],
            rating=self.rating[rows],
            weight=self.weight[rows],
            review=None if self.review is None else self.review[rows],
        )

    def compacted(self) -> Self:
        """With only the ids in use, in order of appearance, so that equal input gets equal keys."""
        user_ids, user = _in_order_of_use(self.user_ids, self.user)
        item_ids, item = _in_order_of_use(self.item_ids, self.item)
        return replace(self, user_ids=user_ids, user=user, item_ids=item_ids, item=item)

    def combined(self) -> Self:
        """One event for each identity, sorted. Weights add; the last rating and review win."""
        events = self.take(self._order())
        identity = (events.user, events.item, events.time, events.type)
        first = np.logical_or.reduce([_starts(column) for column in identity])
        if first.all():
            return events
        starts = np.flatnonzero(first)
        review = events.review
        return replace(
            events.take(starts),
            weight=np.add.reduceat(events.weight, starts).clip(max=limits.MAX_WEIGHT),
            rating=_last(events.rating, ~np.isnan(events.rating), starts),
            review=None if review is None else _last(review, review.astype(bool), starts),
        )

    def _order(self) -> Array:
        """By identity, then by arrival. Most pairs have one event, and need only a quick sort."""
        pair = packed(self.user, self.item)
        order = pair.argsort()
        first = _starts(pair[order])
        repeated = ~(first & np.roll(first, -1))
        rows = order[repeated]
        order[repeated] = rows[np.lexsort((rows, self.type[rows], self.time[rows], pair[rows]))]
        return order


def _encode(names: Iterable[str]) -> tuple[list[str], Array]:
    positions: dict[str, int] = {}
    codes = [positions.setdefault(name, len(positions)) for name in names]
    return list(positions), np.array(codes, np.int32)


def _in_order_of_use(names: Sequence[str], codes: Array) -> tuple[list[str], Array]:
    first = np.full(len(names), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    order = first.argsort()
    used = order[: np.count_nonzero(first < len(codes))]
    return [names[code] for code in used.tolist()], order.argsort().astype(np.int32)[codes]


def _starts(values: Array) -> Mask:
    """Where each run of equal values begins."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _last(values: Array, given: Mask, starts: Array) -> Array:
    """The last value that is given in each run; a blank one where none is."""
    latest = np.maximum.reduceat(np.where(given, np.arange(len(values)), -1), starts)
    chosen: Array = values[np.maximum(latest, starts)]
    return chosen
