"""Finds how a column writes numbers, dates or tags. Where it does not show, nothing is guessed."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from braid.amounts import DECIMAL_MARKS, parse_number
from braid_cli.files import cells
from braid_cli.files.dates import DATE_ORDERS, to_iso_time
from braid_cli.files.table import quoted

Value = TypeVar("Value")


class ColumnError(ValueError):
    """Only the user can say how the column is meant, so skipping the row would not help."""


class Convention(Generic[Value]):
    """Parses a column by the one of several conventions that some cell of it needs.

    For example, `25/01/2024` shows that `01/02/2024` in the same column has its day first.
    """

    def __init__(
        self, parse: Callable[[str, str], Value | None], choices: Sequence[str], advice: str
    ) -> None:
        self._parse = parse
        self._choices = choices
        self._advice = advice
        self._needed_choices: set[str] = set()
        self._applied_choice: str | None = None
        self._upcoming_cells: Iterable[str] = ()

    def look_ahead(self, upcoming_cells: Iterable[str]) -> None:
        """Take the cells that will be parsed next. They are searched only if one is ambiguous."""
        self._upcoming_cells = upcoming_cells

    def parse(self, cell: str, default_choice: str | None = None) -> Value | None:
        """Return the cell's value, or None if it fits no convention. Raises ColumnError."""
        readings = self._readings(cell)
        if len(set(readings.values())) > 1:
            return readings[self._choose(cell, readings, default_choice)]

        if readings and self._applied_choice and self._applied_choice not in readings:
            raise ColumnError(f"{quoted(cell)} is unlike the rows above; {self._advice}")
        return next(iter(readings.values()), None)

    def _choose(self, cell: str, readings: dict[str, Value], default_choice: str | None) -> str:
        for upcoming in set(self._upcoming_cells):
            self._readings(upcoming)
        self._upcoming_cells = ()

        choice = next(iter(self._needed_choices), default_choice)
        if len(self._needed_choices) > 1 or choice is None or choice not in readings:
            raise ColumnError(f"{quoted(cell)} can be read in two ways; {self._advice}")
        self._applied_choice = choice
        return choice

    def _readings(self, cell: str) -> dict[str, Value]:
        """Return the cell's value by each convention that it fits, and note a sole one."""
        readings = {
            choice: value
            for choice in self._choices
            if (value := self._parse(cell, choice)) is not None
        }
        if len(readings) == 1:
            self._needed_choices.update(readings)
        return readings


def numbers(decimal_mark: str | None) -> Convention[float]:
    advice = "name the decimal mark with --decimal . or --decimal ,"
    return Convention(parse_number, [decimal_mark] if decimal_mark else DECIMAL_MARKS, advice)


def dates(order: str | None) -> Convention[str]:
    advice = "give the order of day, month and year with --dates dmy, --dates mdy or --dates ymd"
    return Convention(to_iso_time, [order] if order else DATE_ORDERS, advice)


class TagConvention:
    """Splits a column of tags at bars, or at commas if it has neither bars nor semicolons."""

    def __init__(self, separator: str | None) -> None:
        self._given_separator = separator
        self._cell_counts: Counter[str] = Counter()
        self._has_only_commas = False
        self._has_mostly_bars = True
        self._has_split_at_commas = False

    def look_ahead(self, upcoming_cells: Iterable[str]) -> None:
        """Count the cells that will be parsed next, each under its strongest separator."""
        for cell in upcoming_cells:
            separator = _strongest_separator(cell)
            if separator and cells.parse_bracketed_list(cell) is None:
                self._cell_counts[separator] += 1

        counts = self._cell_counts
        self._has_only_commas = counts.keys() == {","}
        self._has_mostly_bars = counts["|"] == max(counts.values(), default=0)

    def parse(self, cell: str) -> list[str]:
        """Return the cell's tags. Raises ColumnError."""
        if self._given_separator:
            return cells.parse_list(cell, self._given_separator)
        if (tags := cells.parse_bracketed_list(cell)) is not None:
            return tags
        if not _strongest_separator(cell):
            return cells.parse_list(cell)

        if self._has_only_commas:
            self._has_split_at_commas = True
            return cells.parse_list(cell, ",")
        if self._has_mostly_bars and not self._has_split_at_commas:
            return cells.parse_list(cell)
        raise ColumnError(
            f"{quoted(cell)} can be split in several ways; name what separates tags, "
            "as in --tag-sep ';', --tag-sep , or --tag-sep '|'"
        )


def _strongest_separator(cell: str) -> str | None:
    for separator in cells.TAG_SEPARATORS:
        if separator in cell:
            return separator
    return None
