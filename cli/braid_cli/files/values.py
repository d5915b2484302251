"""Turns the cells of a column into the values that the rules in `braid.records` take."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import orjson
from pydantic import ValidationError

from braid.records import describe
from braid.times import parse_time
from braid_cli.files import cells, conventions, fields
from braid_cli.files.conventions import AmbiguousError
from braid_cli.files.table import ABSENT, Batch, Dialect, Findings, quoted

BAD: Any = object()
"""In place of a value that was rejected."""

_BOOLEANS = {"true": True, "false": False}
# Codes that would lose something as numbers: 007, +4930123, 2E5, and more digits than a float has.
_CODE = re.compile(r"\+.*|-?0\d.*|\d+[eE]\d+|-?\d{16,}")
_ROUNDED = re.compile(r"\d([.,]\d{1,6})?E\+\d\d")
_DAY_NUMBER = re.compile(r"[345]\d{4}([.,]\d+)?")  # 1982 to 2064, as a spreadsheet counts days
_YEAR = re.compile(r"(1[5-9]|20)\d\d")


class Column:
    """Reads the cells that fill one field, and remembers the conventions that they show."""

    def __init__(self, field: str, dialect: Dialect, separator: str | None) -> None:
        self.field = field
        self._delimited = separator is not None
        # Those who write 1.234 for a thousand and more separate with semicolons or tabs.
        self._points_are_decimal = separator not in (";", "\t")
        self._numbers = conventions.numbers(dialect.decimal)
        self._dates = conventions.dates(dialect.dates)
        self._from_text = self._reader()
        self._begun = False

    def value(self, cell: Any) -> Any:
        """Raises ValueError."""
        if not isinstance(cell, str):
            return cell
        if not self._delimited:
            return self._from_text(cell)
        return self._from_text(cells.unguard(cell)) if cell else None

    def read(self, batch: Batch, findings: Findings, rule: Callable[[Any], Any]) -> list[Any]:
        """`rule` has to call `value`. A cell that it refuses goes to `findings` and gives BAD."""
        column = batch.columns[self.field]
        self._numbers.consider(_texts(column))
        self._dates.consider(_texts(column))
        if self.field in fields.TIMES and not self._begun:
            self._check_not_day_numbers(batch, findings)
        self._begun = True
        try:
            return list(map(rule, column))
        except (ValueError, TypeError):
            rows = zip(batch.lines, column, strict=True)
            return [self._or_bad(rule, line, cell, findings) for line, cell in rows]

    def _or_bad(self, rule: Callable[[Any], Any], line: int, cell: Any, findings: Findings) -> Any:
        try:
            return rule(cell)
        except AmbiguousError as error:
            raise findings.stop(line, self.field, str(error)) from None
        except ValidationError as error:
            findings.reject(line, self.field, f"{quoted(cell)}: {describe(error)}")
        except ValueError as error:
            findings.reject(line, self.field, str(error))
        except TypeError:
            findings.reject(line, self.field, f"{quoted(cell)} is not a single value")
        return BAD

    def _check_not_day_numbers(self, batch: Batch, findings: Findings) -> None:
        """As Unix seconds, years and a spreadsheet's day numbers would all be 1 January 1970."""
        column = batch.columns[self.field]
        for form, meant in ((_DAY_NUMBER, "a spreadsheet's day number"), (_YEAR, "a year")):
            if form is _YEAR and self.field == "timestamp":
                continue
            filled = (str(cell) for cell in column if cell not in ("", None, ABSENT))
            first = next(filled, "")
            if form.fullmatch(first) and all(map(form.fullmatch, filled)):
                line = batch.lines[list(map(str, column)).index(first)]
                cause = f"{first} looks like {meant}; write dates as in 2024-01-15"
                raise findings.stop(line, self.field, cause)

    def _reader(self) -> Callable[[str], Any]:
        if self.field in fields.NUMBERS:
            return self._number
        if self.field in fields.TIMES:
            return self._time
        if self.field.startswith(fields.ATTRIBUTE) and self._delimited:
            return self._attribute
        readers: dict[str, Callable[[str], Any]] = {
            "tags": cells.read_list,
            "links": cells.read_list,
            "attributes": _attributes,
            "hidden": lambda text: text.strip() or None,
        }
        return readers.get(self.field, str)

    def _as_number(self, text: str) -> float | None:
        presumed = "." if self._points_are_decimal and "," not in text else None
        return self._numbers.read(text, presumed)

    def _number(self, text: str) -> float | None:
        number = self._as_number(text)
        if number is None and text.strip():
            raise ValueError(f"{quoted(text)} is not a number")
        return number

    def _time(self, text: str) -> str | None:
        text = text.strip()
        if _ROUNDED.fullmatch(text):
            raise ValueError(
                f"{text} was rounded by a spreadsheet; save the column with all digits"
            )
        try:
            parse_time(text)
        except ValueError:
            return self._dates.read(text) or re.sub(r"^(\d+),(\d+)$", r"\1.\2", text) or None
        return text

    def _attribute(self, text: str) -> Any:
        bare = text.strip()
        if bare.lower() in _BOOLEANS:
            return _BOOLEANS[bare.lower()]
        if "|" in bare or cells.bracketed_list(bare) is not None:
            return cells.read_list(bare)
        number = None if _CODE.fullmatch(bare) else self._as_number(bare)
        return bare or None if number is None else number


def _texts(column: Sequence[Any]) -> Iterable[str]:
    return (cell for cell in column if isinstance(cell, str))


def _attributes(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise ValueError(f"{quoted(text)} is not a JSON object of attributes") from None
