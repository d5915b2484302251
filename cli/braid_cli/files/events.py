"""Reads events into columns. Each distinct cell meets the rules of `braid.records` once."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from braid.changes import UNDATED
from braid.errors import InvalidError
from braid.records import Rating, Text, Weight, check_declared, default_type, parse_id
from braid.store import EventColumns
from braid.times import SECOND, parse_time
from braid_cli.files.fields import IDS
from braid_cli.files.records import note_odd_ids
from braid_cli.files.table import ABSENT, Batch, Dialect, Findings
from braid_cli.files.values import BAD, Column

_DTYPES = {
    "user": np.int32,
    "item": np.int32,
    "type": np.int16,
    "timestamp": np.int64,
    "rating": np.float64,
    "weight": np.float64,
    "review": object,
}
# Seconds of 9 or 10 digits and milliseconds of 13, none of which can be a date without dashes.
_PLAIN_UNIX = ((10**8, 10**10, SECOND), (10**12, 10**13, SECOND // 1_000))
_PLAIN_ISO = re.compile(r"(?:[12]\d{3}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?Z?\n)++", re.ASCII)


def read_events(
    batches: Iterable[Batch],
    types: Collection[str],
    untyped: str | None,
    dialect: Dialect,
    findings: Findings,
) -> EventColumns:
    """`types` are the declared event types; `untyped` is the type of events that name none."""
    reader = _Reader(list(types), untyped, dialect, findings)
    # Buffers grow in place, where joining arrays would need the memory twice.
    buffers = {field: bytearray() for field in _DTYPES if field != "review"}
    reviews: list[str | None] = []
    for batch in batches:
        arrays = reader.read(batch)
        reviews += arrays["review"].tolist()
        for field, buffer in buffers.items():
            buffer += arrays[field].data
    columns = {field: np.frombuffer(buffer, _DTYPES[field]) for field, buffer in buffers.items()}
    note_odd_ids(findings.column_of("user"), reader.users, findings)
    note_odd_ids(findings.column_of("item"), reader.items, findings)
    return EventColumns(
        user_ids=list(reader.users),
        item_ids=list(reader.items),
        type_names=list(types),
        user=columns["user"],
        item=columns["item"],
        type=columns["type"],
        time=columns["timestamp"],
        rating=columns["rating"],
        weight=columns["weight"],
        review=np.array(reviews, object) if any(reviews) else None,
    )


class _Reader:
    def __init__(
        self, types: list[str], untyped: str | None, dialect: Dialect, findings: Findings
    ) -> None:
        self.users: dict[str, int] = {}
        self.items: dict[str, int] = {}
        self._types, self._dialect, self._findings = types, dialect, findings
        defaults = [untyped or default_type(rated) for rated in (True, False)]
        check_declared(defaults, types)
        self._rated_type, self._unrated_type = map(types.index, defaults)
        self._columns: dict[str, tuple[Column, Callable[[Any], Any]]] = {}
        # For each field, its rule and what stands for a value that is left out.
        self._rules: dict[str, tuple[Callable[[Any], Any], Any]] = {
            "user": (lambda one: self.users.setdefault(parse_id(one), len(self.users)), BAD),
            "item": (lambda one: self.items.setdefault(parse_id(one), len(self.items)), BAD),
            "type": (self._type, -1),
            "timestamp": (parse_time, UNDATED),
            "rating": (TypeAdapter(Rating).validate_python, np.nan),
            "weight": (TypeAdapter(Weight).validate_python, 1.0),
            "review": (TypeAdapter(Text).validate_python, None),
        }

    def read(self, batch: Batch) -> dict[str, NDArray[Any]]:
        good = np.ones(len(batch.lines), bool)
        arrays = {field: self._array(field, batch, good) for field in _DTYPES}
        defaults = np.where(np.isnan(arrays["rating"]), self._unrated_type, self._rated_type)
        np.copyto(arrays["type"], defaults, where=arrays["type"] < 0)
        return arrays if good.all() else {field: arrays[field][good] for field in arrays}

    def _array(self, field: str, batch: Batch, good: NDArray[np.bool_]) -> NDArray[Any]:
        """Clears `good` for the rows that it rejects."""
        if field not in batch.columns:
            return np.broadcast_to(
                np.array(self._rules[field][1], _DTYPES[field]), len(good)
            ).copy()
        if field == "timestamp" and (times := _plain_times(batch.columns[field])) is not None:
            return times
        if field not in self._columns:
            column = Column(field, self._dialect, batch.separator)
            self._columns[field] = column, self._cell_rule(column)
        column, rule = self._columns[field]
        values = column.read(batch, self._findings, rule)
        if self._findings.bad_lines and BAD in values:
            good &= np.array([value is not BAD for value in values])
            values = [0 if value is BAD else value for value in values]
        return np.array(values, _DTYPES[field])

    def _cell_rule(self, column: Column) -> Callable[[Any], Any]:
        rule, blank = self._rules[column.field]

        # `typed` tells JSON's true from 1.0. It is slow, and no id can be either.
        @(cache if column.field in IDS else lru_cache(10_000, typed=True))
        def apply(cell: Any) -> Any:
            value = column.value(cell)
            if value not in (None, "", ABSENT):
                return rule(value)
            return rule("") if blank is BAD else blank

        return apply

    def _type(self, name: object) -> int:
        alike = [one for one in self._types if one.casefold() == str(name).strip().casefold()]
        spelling = alike[0] if len(alike) == 1 else str(name)
        try:
            check_declared([spelling], self._types)
        except InvalidError as error:
            raise ValueError(str(error).removeprefix("type: ")) from None
        return self._types.index(spelling)


def _plain_times(cells: Sequence[Any]) -> NDArray[np.int64] | None:
    """What `parse_time` would give, at once, if all cells have one of the commonest forms."""
    kinds = set(map(type, cells))
    with suppress(ValueError, OverflowError):
        if kinds == {int} or (kinds == {str} and "".join(cells).encode().isdigit()):
            numbers = np.array(cells, np.int64)
            for least, most, unit in _PLAIN_UNIX:
                if least <= numbers.min() and numbers.max() < most:
                    return numbers * unit
        elif kinds == {str} and _PLAIN_ISO.fullmatch(lines := "\n".join(cells) + "\n"):
            times = np.array(lines.replace("Z", "").splitlines(), "datetime64[us]")
            return times.view(np.int64) if len(times) == len(cells) else None
    return None
