"""What every file format is read into, and what the reader is told and tells back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from braid.errors import InvalidError

Kind = Literal["events", "items", "links", "trust", "event-types", "deleted"]
Format = Literal["csv", "tsv", "jsonl", "json", "parquet"]
_Row = TypeVar("_Row")

STANDARD_STREAM = Path("-")
FIRST_ROWS = 10_000  # enough to show how a column writes its dates and numbers
LATER_ROWS = 1_000  # more would not stay in the processor's cache
ABSENT: Any = object()
"""In place of a key that a JSON record lacks. That leaves a value alone, where null clears it."""

_KEPT_BAD_ROWS = 20


@dataclass(frozen=True)
class Dialect:
    """What the user says about a file. Whatever is None has to show in the file itself."""

    columns: Sequence[str] | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    separator: str | None = None
    encoding: str = "utf-8"
    header: bool | None = None
    quotes: bool = True
    decimal: str | None = None
    dates: str | None = None


class Batch(NamedTuple):
    lines: Sequence[int]
    """Where each row starts in the file."""
    columns: Mapping[str, Sequence[Any]]
    """By the field that each fills."""
    separator: str | None = None
    """None for JSON and Parquet, whose values have types of their own."""


class BadRow(NamedTuple):
    line: int
    column: str | None
    cause: str


@dataclass
class Findings:
    """How a file was understood, and what was wrong with it."""

    unit: str = "line"
    """What `lines` count: Parquet and JSON arrays have only records."""
    fields: dict[str, str] = field(default_factory=dict)
    """The field that each of the file's columns fills."""
    notes: dict[str, str] = field(default_factory=dict)
    """By topic, so that each is said once."""
    bad_lines: set[int] = field(default_factory=set)
    bad_rows: list[BadRow] = field(default_factory=list)
    """The first few."""

    def note(self, topic: str, text: str) -> None:
        self.notes.setdefault(topic, text)

    def reject(self, line: int, filled: str | None, cause: str) -> None:
        self.bad_lines.add(line)
        if len(self.bad_rows) == _KEPT_BAD_ROWS and line >= self.bad_rows[-1].line:
            return
        self.bad_rows.append(BadRow(line, filled and self.column_of(filled), cause))
        self.bad_rows.sort(key=lambda row: row.line)
        del self.bad_rows[_KEPT_BAD_ROWS:]

    def stop(self, line: int, filled: str | None, cause: str) -> InvalidError:
        """For a fault that skipping the row would not mend."""
        return InvalidError(self.describe(BadRow(line, filled and self.column_of(filled), cause)))

    def column_of(self, filled: str) -> str:
        return next((column for column, name in self.fields.items() if name == filled), filled)

    def describe(self, row: BadRow) -> str:
        column = f", column {row.column}" if row.column else ""
        return f"{self.unit} {row.line}{column}: {row.cause}"


def quoted(value: object) -> str:
    """A value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def in_batches(rows: Iterator[_Row]) -> Iterator[list[_Row]]:
    size = FIRST_ROWS
    while batch := list(islice(rows, size)):
        yield batch
        size = LATER_ROWS
