"""Turns the cells of a column into the values that the rules in `braid.records` take."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import orjson
from pydantic import ValidationError

from braid.amounts import parse_price, price_amount
from braid.records import describe
from braid.times import parse_time
from braid_cli.files import cells, conventions
from braid_cli.files.conventions import ColumnError, TagConvention
from braid_cli.files.kinds import FieldType
from braid_cli.files.table import ABSENT, Batch, Dialect, ReadReport, quoted

BAD: Any = object()
"""Stands for a value that was rejected."""

_BOOLEANS = {"true": True, "false": False}
# Shops export whether a product is on sale under the name of Braid's time of publication.
# WooCommerce writes -1 for a draft.
_PUBLISHED_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "-1", "-1.0"], False),
}
# Codes that would lose something as numbers: 007, +4930123, 2E5, and more digits than a float has.
_CODE = re.compile(r"\+.*|-?[0\uff10]\d.*|\d+[eE]\d+|-?\d{16,}")
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d([.,]\d{1,6})?E\+\d\d")
_SPREADSHEET_DAY = re.compile(r"[345]\d{4}([.,]\d+)?")  # the years 1982 to 2064
_SMALL_INTEGER = re.compile(r"-?\d{1,5}([.,]0+)?")


class ColumnReader:
    """Reads the cells that fill one field, and remembers the conventions that they show."""

    def __init__(
        self, field: str, field_type: FieldType, dialect: Dialect, separator: str | None
    ) -> None:
        self._field = field
        self._type = field_type
        self._is_delimited = separator is not None
        # Those who write 1.234 for a thousand and more separate with semicolons or tabs.
        self._points_are_decimal = separator not in (";", "\t")
        self._is_first_batch = True

        self._numbers = conventions.numbers(dialect.decimal_mark)
        self._prices = conventions.numbers(dialect.decimal_mark)
        self._dates = conventions.dates(dialect.date_order)
        self._tags = TagConvention(dialect.tag_separator)

        parsers: dict[FieldType, Callable[[str], Any]] = {
            "number": self._parse_number,
            "time": self._parse_time,
            "boolean": lambda text: text.strip() or None,
            "tags": self._tags.parse,
            "ids": cells.parse_list,
            "vector": _parse_vector,
            "attributes": _parse_attributes,
            "attribute": self._parse_attribute,
        }
        self._parse_text = parsers.get(field_type, str)

    def parse(self, cell: Any) -> Any:
        """Return the value of one cell, which is None for a blank. Raises ValueError."""
        if self._field in ("published", "expires"):
            if (flag := self._published_flag(cell)) is not None:
                return flag
            self._check_not_small_integer(cell)

        if not isinstance(cell, str):
            return _join_paragraphs(cell) if self._field in ("text", "review") else cell
        if not self._is_delimited:
            return self._parse_text(cell)
        return self._parse_text(cells.unescape_formula(cell)) if cell else None

    def read(self, batch: Batch, report: ReadReport, convert: Callable[[Any], Any]) -> list[Any]:
        """Return `convert` of each cell, or BAD for one that it refuses. It has to call `parse`."""
        column = batch.columns[self._field]
        self._look_ahead(column)
        if self._type == "time" and self._is_first_batch:
            self._check_not_spreadsheet_days(batch, report)
        self._is_first_batch = False

        try:
            return list(map(convert, column))
        except (ValueError, TypeError):
            rows = zip(batch.lines, column, strict=True)
            return [self._convert_or_reject(convert, line, cell, report) for line, cell in rows]

    def _look_ahead(self, column: Sequence[Any]) -> None:
        self._numbers.look_ahead(_texts(column))
        self._prices.look_ahead(filter(None, map(price_amount, _texts(column))))
        self._dates.look_ahead(_texts(column))
        if self._type == "tags":
            self._tags.look_ahead(_texts(column))

    def _convert_or_reject(
        self, convert: Callable[[Any], Any], line: int, cell: Any, report: ReadReport
    ) -> Any:
        try:
            return convert(cell)
        except ColumnError as error:
            raise report.fatal_error(line, self._field, str(error)) from None
        except ValidationError as error:
            report.reject(line, self._field, f"{quoted(cell)}: {describe(error)}")
        except ValueError as error:
            report.reject(line, self._field, str(error))
        except TypeError:
            report.reject(line, self._field, f"{quoted(cell)} is not a single value")
        return BAD

    def _check_not_spreadsheet_days(self, batch: Batch, report: ReadReport) -> None:
        """Refuse a column of day numbers, which as Unix seconds would all be 1 January 1970."""
        rows = zip(batch.lines, batch.columns[self._field], strict=True)
        filled = [(line, str(cell)) for line, cell in rows if cell not in ("", None, ABSENT)]
        if filled and all(_SPREADSHEET_DAY.fullmatch(text) for _, text in filled):
            line, text = filled[0]
            cause = f"{text} looks like a spreadsheet's day number; write dates as in 2024-01-15"
            raise report.fatal_error(line, self._field, cause)

    def _published_flag(self, cell: Any) -> bool | None:
        if self._field != "published":
            return None
        return _PUBLISHED_FLAGS.get(cells.unescape_formula(str(cell)).strip().lower())

    def _check_not_small_integer(self, cell: Any) -> None:
        if _SMALL_INTEGER.fullmatch(text := str(cell).strip()):
            raise ColumnError(
                f"{text} looks like a year, a count or a flag, and is no time; write dates as in "
                "2024-01-15, or give the column another name with --rename OLD=NEW"
            )

    def _number_or_none(self, text: str) -> float | None:
        default_mark = "." if self._points_are_decimal and "," not in text else None
        return self._numbers.parse(text, default_mark)

    def _parse_number(self, text: str) -> float | None:
        number = self._number_or_none(text)
        if number is None and self._field == "value" and (amount := price_amount(text)):
            number = self._prices.parse(amount)
        if number is None and text.strip():
            raise ValueError(f"{quoted(text)} is not a number")
        return number

    def _parse_time(self, text: str) -> str | None:
        text = text.strip()
        if _ROUNDED_BY_SPREADSHEET.fullmatch(text):
            raise ValueError(
                f"{text} was rounded by a spreadsheet; save the column with all digits"
            )

        try:
            parse_time(text)
        except ValueError:
            with_decimal_point = re.sub(r"^(\d+),(\d+)$", r"\1.\2", text)
            return self._dates.parse(text) or with_decimal_point or None
        return text

    def _parse_attribute(self, text: str) -> Any:
        stripped = text.strip()
        if amount := price_amount(stripped):
            return self._unambiguous_price(stripped, amount)
        if not self._is_delimited:
            return text

        if stripped.lower() in _BOOLEANS:
            return _BOOLEANS[stripped.lower()]
        if cells.LIST_SEPARATOR in stripped or cells.parse_bracketed_list(stripped) is not None:
            return cells.parse_list(stripped)
        if not _CODE.fullmatch(stripped) and (number := self._number_or_none(stripped)) is not None:
            return number
        return stripped or None

    def _unambiguous_price(self, price: str, amount: str) -> str:
        """Return the price as text from which conditions read the number that the column means."""
        meant = self._prices.parse(amount)
        if meant is None or meant == parse_price(price):
            return price

        digits = amount.lstrip("-\u2212")
        return price.replace(digits, f"{digits}0")  # three decimals would be read as thousands


def _texts(column: Sequence[Any]) -> Iterable[str]:
    return (cell for cell in column if isinstance(cell, str))


def _join_paragraphs(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(paragraph, str) for paragraph in value):
        return "\n\n".join(filter(None, value))
    return value


def _parse_vector(text: str) -> Any:
    if not text.strip():
        return None

    cause = f"{quoted(text)} is not a JSON list of numbers, such as [0.1, -0.2]"
    if not text.lstrip().startswith("["):
        raise ColumnError(f"{cause}; --rename OLD=NEW makes the column an attribute")
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise ValueError(cause) from None


def _parse_attributes(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise ValueError(f"{quoted(text)} is not a JSON object of attributes") from None
