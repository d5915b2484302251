"""Reads events into arrays. Each distinct cell is checked by the rules of `braid.records` once."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import TypeAdapter

from braid.changes import UNDATED
from braid.errors import InvalidError
from braid.records import (
    Rating,
    Text,
    Value,
    Weight,
    check_declared,
    default_type,
    parse_id,
    parse_recommendation,
)
from braid.store import EventColumns
from braid.times import SECOND, parse_time
from braid_cli.files.kinds import EVENTS
from braid_cli.files.records import note_suspect_ids
from braid_cli.files.table import ABSENT, Batch, Dialect, ReadReport, quoted
from braid_cli.files.values import BAD, ColumnReader

_NO_TYPE = -1
_RETURN_TYPE = "return"
# Most files lack these, so their arrays begin only when a batch has one.
_OPTIONAL_FIELDS = {"review", "id", "value", "recommendation"}
_CACHED_CELLS = 10_000
_WEIGHT = TypeAdapter(Weight)

# Seconds of 9 or 10 digits and milliseconds of 13, none of which can be a date without dashes.
_UNIX_TIME_UNITS = {range(10**8, 10**10): SECOND, range(10**12, 10**13): SECOND // 1_000}
_ISO_TIME_LINES = re.compile(
    r"(?:[12]\d{3}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?Z?\n)++", re.ASCII
)


class _Encoding(NamedTuple):
    """How the values of one field become the elements of an array."""

    dtype: DTypeLike
    encode: Callable[[Any], Any]
    """Returns a value's element. Raises ValueError if the value breaks a rule."""
    blank: Any = None
    """The element of an event that has no value."""


class _Buffer:
    """An array that grows in place, where joining arrays would need the memory twice."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._bytes = bytearray()
        self._objects: list[object] = []

    def extend(self, array: NDArray[Any]) -> None:
        if self._dtype.hasobject:
            self._objects += array.tolist()
        else:
            self._bytes += array.data

    def to_array(self) -> NDArray[Any]:
        if self._dtype.hasobject:
            return np.array(self._objects, object)
        return np.frombuffer(self._bytes, self._dtype)


def read_events(
    batches: Iterable[Batch], type_names: Collection[str], dialect: Dialect, report: ReadReport
) -> EventColumns:
    """Return the events of the good rows, whose types are among these, and report the others."""
    reader = _EventReader(list(type_names), dialect, report)
    for batch in batches:
        reader.add(batch)
    return reader.finish()


class _EventReader:
    def __init__(self, type_names: list[str], dialect: Dialect, report: ReadReport) -> None:
        self._type_names = type_names
        self._dialect = dialect
        self._report = report
        self._user_codes: dict[str, int] = {}
        self._item_codes: dict[str, int] = {}

        self._encodings = {
            "user": _Encoding(np.int32, _id_encoder(self._user_codes)),
            "item": _Encoding(np.int32, _id_encoder(self._item_codes)),
            "type": _Encoding(np.int16, self._encode_type, _NO_TYPE),
            "timestamp": _Encoding(np.int64, parse_time, UNDATED),
            "rating": _Encoding(np.float64, TypeAdapter(Rating).validate_python, np.nan),
            "weight": _Encoding(np.float64, self._encode_weight, 1.0),
            "review": _Encoding(object, TypeAdapter(Text).validate_python),
            "id": _Encoding(object, parse_id),
            "value": _Encoding(np.float64, TypeAdapter(Value).validate_python, np.nan),
            "recommendation": _Encoding(object, parse_recommendation),
        }
        for field, value in dialect.defaults.items():
            self._set_default(field, value)

        self._columns: dict[str, tuple[ColumnReader, Callable[[Any], Any]]] = {}
        self._event_count = 0
        self._buffers = {
            field: _Buffer(encoding.dtype)
            for field, encoding in self._encodings.items()
            if field not in _OPTIONAL_FIELDS
        }

    def add(self, batch: Batch) -> None:
        for field in batch.columns:
            if field not in self._buffers:
                self._buffers[field] = _Buffer(self._encodings[field].dtype)
                self._buffers[field].extend(self._blanks(field, self._event_count))

        is_good = np.ones(len(batch.lines), bool)
        arrays = {field: self._encode_column(field, batch, is_good) for field in self._buffers}
        self._complete_types(arrays)
        if not is_good.all():
            arrays = {field: array[is_good] for field, array in arrays.items()}

        for field, array in arrays.items():
            self._buffers[field].extend(array)
        self._event_count += len(arrays["user"])

    def finish(self) -> EventColumns:
        note_suspect_ids(self._report.column_of("user"), self._user_codes, self._report)
        note_suspect_ids(self._report.column_of("item"), self._item_codes, self._report)
        if "value" in self._buffers and not {"type", "rating", "weight"} & self._columns.keys():
            column = self._report.column_of("value")
            advice = f"if it is a rating, pass --rename {quoted(column + '=rating')}"
            self._report.note("value", f"{column} is taken for money; {advice}.")

        arrays = {field: buffer.to_array() for field, buffer in self._buffers.items()}
        return EventColumns(
            user_ids=list(self._user_codes),
            item_ids=list(self._item_codes),
            type_names=self._type_names,
            time=arrays.pop("timestamp"),
            **arrays,
        )

    def _blanks(self, field: str, count: int) -> NDArray[Any]:
        encoding = self._encodings[field]
        return np.full(count, encoding.blank, encoding.dtype)

    def _set_default(self, field: str, value: str) -> None:
        encoding = self._encodings[field]
        try:
            self._encodings[field] = encoding._replace(blank=encoding.encode(value))
        except ValueError as error:
            raise InvalidError(f"--{field}: {error}") from None

    def _encode_column(self, field: str, batch: Batch, is_good: NDArray[np.bool_]) -> NDArray[Any]:
        """Return a field's elements, and clear `is_good` for the rows whose cell is rejected."""
        if field not in batch.columns:
            return self._blanks(field, len(is_good))
        if (
            field == "timestamp"
            and (times := _parse_uniform_times(batch.columns[field])) is not None
        ):
            return times

        if field not in self._columns:
            reader = ColumnReader(field, EVENTS.type_of(field), self._dialect, batch.separator)
            self._columns[field] = reader, self._cell_encoder(field, reader)
        reader, encode_cell = self._columns[field]

        elements = reader.read(batch, self._report, encode_cell)
        if self._report.bad_lines and BAD in elements:
            is_good &= np.array([element is not BAD for element in elements])
            elements = [0 if element is BAD else element for element in elements]
        return np.array(elements, self._encodings[field].dtype)

    def _cell_encoder(self, field: str, reader: ColumnReader) -> Callable[[Any], Any]:
        """Return a function from a cell to its element, which remembers the cells it has seen."""
        _, encode, blank = self._encodings[field]
        is_required = field in EVENTS.required_fields

        def encode_cell(cell: Any) -> Any:
            value = reader.parse(cell)
            if value not in (None, "", ABSENT):
                return encode(value)
            return encode("") if is_required and blank is None else blank

        if is_required:
            return cache(encode_cell)
        if EVENTS.type_of(field) == "text" and field != "type":
            return encode_cell  # it seldom repeats, and may be a list of paragraphs
        # `typed` tells JSON's true from 1.0. It is slow, and no user or item can be either.
        return lru_cache(_CACHED_CELLS, typed=True)(encode_cell)

    def _complete_types(self, arrays: dict[str, NDArray[Any]]) -> None:
        """Give a type to the events that have none, and make returns of negative amounts."""
        is_rated = ~np.isnan(arrays["rating"])
        rated_type = self._type_names.index(default_type(rated=True))
        unrated_type = self._type_names.index(default_type(rated=False))
        default_types = np.where(is_rated, rated_type, unrated_type)
        np.copyto(arrays["type"], default_types, where=arrays["type"] == _NO_TYPE)

        if self._dialect.negatives_are_returns:
            arrays["type"][arrays["weight"] < 0] = self._type_names.index(_RETURN_TYPE)
            arrays["weight"] = np.abs(arrays["weight"])

    def _encode_type(self, value: object) -> int:
        """Return the position of a declared type. Letter case counts only to tell two apart."""
        folded = str(value).strip().casefold()
        matches = [name for name in self._type_names if name.casefold() == folded]
        name = matches[0] if len(matches) == 1 else str(value)
        try:
            check_declared([name], self._type_names)
        except InvalidError as error:
            raise ValueError(str(error).removeprefix("type: ")) from None
        return self._type_names.index(name)

    def _encode_weight(self, value: Any) -> float:
        """Return the weight, which keeps its minus sign if the event is a return."""
        if type(value) not in (int, float) or value > 0:
            return _WEIGHT.validate_python(value)
        if value < 0 and self._dialect.negatives_are_returns:
            return -_WEIGHT.validate_python(-value)

        advice = "; --returns stores rows with a negative amount as returns" if value < 0 else ""
        raise ValueError(f"a weight must be above 0, and this is {value}{advice}")


def _id_encoder(codes: dict[str, int]) -> Callable[[Any], int]:
    """Return a function that numbers ids in the order in which it meets them."""
    return lambda value: codes.setdefault(parse_id(value), len(codes))


def _parse_uniform_times(cells: Sequence[Any]) -> NDArray[np.int64] | None:
    """Return what `parse_time` would, far sooner, if all cells have one of the commonest forms."""
    types = set(map(type, cells))
    with suppress(ValueError, OverflowError):
        if types == {int} or (types == {str} and "".join(cells).encode().isdigit()):
            numbers = np.array(cells, np.int64)
            for span, unit in _UNIX_TIME_UNITS.items():
                if int(numbers.min()) in span and int(numbers.max()) in span:
                    return numbers * unit
        elif types == {str} and _ISO_TIME_LINES.fullmatch(lines := "\n".join(cells) + "\n"):
            times = np.array(lines.replace("Z", "").splitlines(), "datetime64[us]")
            return times.view(np.int64) if len(times) == len(cells) else None
    return None
