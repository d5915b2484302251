"""What every file format is read into, what its reader is told, and what it reports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from braid.errors import InvalidError

Format = Literal["csv", "tsv", "jsonl", "json", "parquet"]
_Row = TypeVar("_Row")

STANDARD_STREAM = Path("-")
FIRST_BATCH_SIZE = 10_000  # enough rows to show how a column writes its dates and numbers
BATCH_SIZE = 1_000  # more rows would not stay in the processor's cache
ABSENT: Any = object()
"""Stands for a key that a JSON record lacks. That leaves a value alone, where null clears it."""

_MAX_LISTED_BAD_ROWS = 20
_MAX_QUOTED_LENGTH = 60


@dataclass(frozen=True)
class Dialect:
    """What the user says about a file. Whatever is None has to show in the file itself."""

    columns: Sequence[str] | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    skip_rest: bool = False
    separator: str | None = None
    tag_separator: str | None = None
    encoding: str = "utf-8"
    has_header: bool | None = None
    has_quotes: bool = True
    decimal_mark: str | None = None
    date_order: str | None = None
    defaults: Mapping[str, str] = field(default_factory=dict)
    """By field, the value of the rows that give none."""
    negatives_are_returns: bool = False


class Batch(NamedTuple):
    lines: Sequence[int]
    """The line on which each row starts."""
    columns: Mapping[str, Sequence[Any]]
    """The cells, by the field that their column fills."""
    separator: str | None = None
    """None for JSON and Parquet, whose values have types of their own."""


class BadRow(NamedTuple):
    line: int
    column: str | None
    cause: str


@dataclass
class ReadReport:
    """How a file was understood, and what was wrong with it."""

    unit: str = "line"
    """What the numbers of rows count. Parquet files and JSON arrays have records, not lines."""
    fields: dict[str, str] = field(default_factory=dict)
    """The field that each of the file's columns fills."""
    notes: dict[str, str] = field(default_factory=dict)
    """Remarks for the user, by topic, so that each is made once."""
    bad_lines: set[int] = field(default_factory=set)
    bad_rows: list[BadRow] = field(default_factory=list)
    """The faults on the first few of the bad lines."""

    def note(self, topic: str, text: str) -> None:
        self.notes.setdefault(topic, text)

    def reject(self, line: int, field: str | None, cause: str) -> None:
        """Record a fault that `--skip-bad` passes over."""
        self.bad_lines.add(line)
        if len(self.bad_rows) == _MAX_LISTED_BAD_ROWS and line >= self.bad_rows[-1].line:
            return

        self.bad_rows.append(BadRow(line, field and self.column_of(field), cause))
        self.bad_rows.sort(key=lambda row: row.line)
        del self.bad_rows[_MAX_LISTED_BAD_ROWS:]

    def fatal_error(self, line: int, field: str | None, cause: str) -> InvalidError:
        """Return the error to raise for a fault that skipping the row would not mend."""
        return InvalidError(self.describe(BadRow(line, field and self.column_of(field), cause)))

    def column_of(self, field: str) -> str:
        """Return the file's own name for the column that fills a field."""
        return next((column for column, filled in self.fields.items() if filled == field), field)

    def describe(self, row: BadRow) -> str:
        column = f", column {row.column}" if row.column else ""
        return f"{self.unit} {row.line}{column}: {row.cause}"


def quoted(value: object) -> str:
    """Return a value in quotes, cut short enough for a message."""
    text = repr(value)
    return text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[: _MAX_QUOTED_LENGTH - 3]}..."


def in_batches(rows: Iterator[_Row]) -> Iterator[list[_Row]]:
    """Yield one large batch of rows, and then small ones."""
    size = FIRST_BATCH_SIZE
    while batch := list(islice(rows, size)):
        yield batch
        size = BATCH_SIZE
