"""Events in columns, so that millions of them can be staged without an object for each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import orjson

from braid import limits
from braid.arrays import Array, Mask, packed
from braid.changes import UNDATED
from braid.records import Event


@dataclass(frozen=True)
class EventColumns:
    """Valid events, in their order of arrival. An optional column is None if no event has it."""

    user_ids: list[str]
    item_ids: list[str]
    type_names: list[str]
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
        values = [event.value for event in events]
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
            value=np.array(values, np.float64) if set(values) - {None} else None,
            recommendation=_optional_texts([event.recommendation for event in events]),
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        """Return the events that `to_bytes` wrote."""
        header, _, numbers = stored.partition(b"\n")
        count, fields, texts, dtypes = orjson.loads(header)
        fields |= {name: np.array(column, object) for name, column in texts.items()}

        offset = 0
        for name, (dtype, stored_dtype) in dtypes.items():
            column = np.frombuffer(numbers, stored_dtype, count, offset)
            fields[name] = column.astype(dtype)
            offset += column.nbytes
        return cls(**fields)

    def to_bytes(self) -> bytes:
        """Return a line of JSON with all the text, and then the columns of numbers."""
        names = {name: field for name, field in vars(self).items() if isinstance(field, list)}
        arrays = self._arrays()
        texts = {name: column.tolist() for name, column in arrays.items() if column.dtype == object}
        numbers = {name: _narrowed(column) for name, column in arrays.items() if name not in texts}
        dtypes = {name: (arrays[name].dtype.str, numbers[name].dtype.str) for name in numbers}
        header = orjson.dumps([len(self), names, texts, dtypes])
        return b"".join([header, b"\n", *(column.tobytes() for column in numbers.values())])

    def _arrays(self) -> dict[str, Array]:
        return {name: field for name, field in vars(self).items() if isinstance(field, np.ndarray)}

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: Array | slice) -> Self:
        """Return the events at these positions, or those that a mask marks."""
        columns: dict[str, Any] = {name: column[rows] for name, column in self._arrays().items()}
        return replace(self, **columns)

    def compacted(self) -> Self:
        """Keep only the ids in use, in order of appearance, so that equal input gets equal keys."""
        item_ids, item = _in_order_of_use(self.item_ids, self.item)
        return replace(self.without_unused_users(), item_ids=item_ids, item=item)

    def without_unused_users(self) -> Self:
        user_ids, user = _in_order_of_use(self.user_ids, self.user)
        return replace(self, user_ids=user_ids, user=user)

    def grouped(self) -> Self:
        """Return the events sorted by user and item, and otherwise in their order of arrival."""
        pairs = packed(self.user, self.item)
        order = pairs.argsort()

        # Most pairs have one event, so only the others pay for a stable sort.
        repeated = ~is_single(run_starts(pairs[order]))
        if repeated.any():
            rows = order[repeated]
            order[repeated] = rows[np.lexsort((rows, pairs[rows]))]
        return self.take(order)

    def with_undated_summed(self) -> Self:
        """Return `grouped` events with each identity's undated ones as one, as `total` sums parts.

        Their parts are never stored, and a log of plays can have many, so this is done in bulk.
        """
        summable = self.time == UNDATED
        if self.id is not None:
            summable &= ~self.id.astype(np.bool_)
        rows = np.flatnonzero(summable & ~is_single(run_starts(self.user, self.item)))
        if not len(rows):
            return self

        identity = [self.type[rows], packed(self.user[rows], self.item[rows])]
        order = np.lexsort(identity)
        rows = rows[order]
        starts = np.flatnonzero(run_starts(*(column[order] for column in identity)))

        sums = {"weight": np.add.reduceat(self.weight[rows], starts).clip(max=limits.MAX_WEIGHT)}
        for name in ("rating", "review", "recommendation"):
            if (column := getattr(self, name)) is not None:
                sums[name] = _last_given(column[rows], starts)
        if self.value is not None:
            values = self.value[rows]
            has_value = np.logical_or.reduceat(~np.isnan(values), starts)
            totals = np.add.reduceat(np.nan_to_num(values), starts)
            sums["value"] = np.where(has_value, totals, np.nan)

        # The first row of each identity takes the sum, and the others go.
        kept = np.ones(len(self), np.bool_)
        kept[rows] = False
        kept[rows[starts]] = True
        summed = self.take(kept)
        positions = kept.cumsum()[rows[starts]] - 1
        for name, column in sums.items():
            getattr(summed, name)[positions] = column
        return summed


def run_starts(*columns: Array) -> Mask:
    """Mark the first row of each run of rows that are equal in all the columns."""
    starts = np.zeros(len(columns[0]), np.bool_)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def is_single(starts: Mask) -> Mask:
    """Mark the rows that are a whole run, given the `run_starts`."""
    single = starts.copy()
    single[:-1] &= starts[1:]
    return single


def _narrowed(column: Array) -> Array:
    """Return the numbers in a smaller type, if one holds them all exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.int8, np.int16, np.float32):
            narrow = column.astype(dtype)
            if np.array_equal(narrow.astype(column.dtype), column, equal_nan=True):
                return narrow
    return column


def _last_given(values: Array, starts: Array) -> Array:
    """Return the last text or number that is given in each run, or a blank where none is."""
    given = values.astype(np.bool_) if values.dtype == object else ~np.isnan(values)
    latest = np.maximum.reduceat(np.where(given, np.arange(len(values)), -1), starts)
    chosen: Array = values[np.maximum(latest, starts)]
    return chosen


def _encode(names: Iterable[str]) -> tuple[list[str], Array]:
    """Return the distinct names, and each name's position among them."""
    positions: dict[str, int] = {}
    codes = [positions.setdefault(name, len(positions)) for name in names]
    return list(positions), np.array(codes, np.int32)


def _optional_texts(texts: list[str | None]) -> Array | None:
    return np.array(texts, object) if any(texts) else None


def _in_order_of_use(names: Sequence[str], codes: Array) -> tuple[list[str], Array]:
    if len(codes) < len(names):  # Otherwise the few events of a large file would cost as all do.
        used, codes = np.unique(codes, return_inverse=True)
        names = [names[code] for code in used.tolist()]

    first_use = np.full(len(names), len(codes))
    np.minimum.at(first_use, codes, np.arange(len(codes)))

    order = first_use.argsort()
    used = order[: np.count_nonzero(first_use < len(codes))]
    new_codes = order.argsort().astype(np.int32)
    return [names[code] for code in used.tolist()], new_codes[codes]
