"""Finds the separator and the header of a delimited file, from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple, Protocol

from braid.errors import InvalidError
from braid_cli.files import fields
from braid_cli.files.table import Dialect, Kind, quoted

# Spaces come last, because text between other separators holds them too.
_SEPARATORS = (",", "\t", ";", "::", "|", " ")
_WORD = re.compile(r"(?!(nan|na|n/a|null|none|inf)$)[^\W\d]\D*\d{0,2}", re.IGNORECASE)


class Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: Sequence[str]
    header: Row | None
    strays: Sequence[Row]
    """Rows above the header that look like records, not like a title."""
    padded: bool
    """Whether the file sets its cells off with spaces, which are then not part of them."""


class Reader(Protocol):
    @property
    def line_num(self) -> int: ...

    def __iter__(self) -> Iterator[list[str]]: ...


class _Unquoted:
    """For separators of several characters, which `csv` does not take and nobody quotes."""

    def __init__(self, lines: Iterable[str], separator: str) -> None:
        self._lines, self._separator, self.line_num = lines, separator, 0

    def __iter__(self) -> Iterator[list[str]]:
        for line in self._lines:
            self.line_num += 1
            yield line.rstrip("\r\n").split(self._separator)


def split(lines: Iterator[str], separator: str, quotes: bool, padded: bool) -> Reader:
    """The reader raises csv.Error at a broken row, and can go on after it."""
    if len(separator) > 1:
        return _Unquoted(lines, separator)
    return csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=padded or separator == " ",
        strict=True,
    )


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def find_layout(head: Sequence[str], kind: Kind, dialect: Dialect) -> Layout:
    separators = [dialect.separator] if dialect.separator else _SEPARATORS
    readings = {one: list(_rows(head, one, dialect.quotes)) for one in separators}
    if not any(readings.values()):
        raise InvalidError("the file is empty")
    if dialect.columns:
        return _with_columns(readings, dialect.columns, kind, dialect.header)
    if dialect.header is False:
        raise InvalidError("--no-header needs --columns, to name the columns")
    return _with_header(readings, kind, dialect)


def _rows(head: Sequence[str], separator: str, quotes: bool) -> Iterator[Row]:
    reader = split(iter(head), separator, quotes, padded=False)
    while reader.line_num < len(head):
        first_line = reader.line_num + 1
        try:
            cells = next(iter(reader))
        except csv.Error:
            continue
        if not is_blank(cells):
            yield Row(first_line, reader.line_num, cells)


def _with_header(readings: dict[str, list[Row]], kind: Kind, dialect: Dialect) -> Layout:
    """The header is the first row that names the fields that the record needs."""
    lone = None
    for separator, rows in readings.items():
        for row in rows:
            found = fields.recognise(kind, _unquoted(row.cells), dialect.rename)
            if not found or fields.missing(kind, list(found.values())):
                continue
            names = _unquoted(row.cells)
            layout = Layout(separator, names, row, _strays(rows, row), _padded(row.cells))
            if _filled(row.cells) > 1 and not (lone and separator == " "):
                return layout
            lone = lone or layout  # one word may also be a title above the real header
    if lone:
        return lone
    first = next(rows[0] for rows in readings.values() if rows)
    needed = fields.missing(kind, ())
    raise InvalidError(
        f"no header names {' and '.join(needed)} (line {first.first_line} is "
        f"{quoted(next(iter(readings)).join(first.cells))}); name the columns in order, as in "
        f"--columns {','.join(needed)}, where - skips one, or give the separator with --sep"
    )


def _with_columns(
    readings: dict[str, list[Row]], names: Sequence[str], kind: Kind, header: bool | None
) -> Layout:
    def fits(row: Row) -> bool:
        return len(row.cells) >= len(names) and is_blank(row.cells[len(names) :])

    fitting = {one: sum(map(fits, rows)) for one, rows in readings.items()}
    # With one column, every separator that does not occur would fit.
    separator = next(iter(readings))
    if len(names) > 1:
        enough = min(max(fitting.values()), len(readings[separator]) // 2 + 1)
        separator = next(one for one in fitting if fitting[one] >= enough)
    rows = readings[separator]
    if not fitting[separator]:
        separator, rows = max(readings.items(), key=lambda pair: _usual_width(pair[1]))
        raise InvalidError(
            f"--columns names {len(names)}, but line {rows[0].first_line} has "
            f"{len(rows[0].cells)} between {quoted(separator)}; name every column, "
            "with - for one to skip, or give the separator with --sep"
        )
    filled = fields.recognise(kind, names, {})
    titles = list(takewhile(lambda row: _filled(row.cells) < min(2, len(names)), rows))
    first, *others = [row for row in rows[len(titles) :] if fits(row)] or rows
    if header is None:
        header = _is_header(first, others, kind, filled)
    return Layout(separator, names, first if header else None, (), _padded(first.cells, header))


def _is_header(first: Row, others: Sequence[Row], kind: Kind, filled: dict[int, str]) -> bool:
    cells = _unquoted(first.cells)
    typed = [
        cells[at] for at in filled if filled[at] in fields.NUMBERS | fields.TIMES and cells[at]
    ]
    if typed:
        return all(_WORD.fullmatch(cell) for cell in typed)
    ids = [at for at in filled if filled[at] in fields.IDS]
    if not all(_WORD.fullmatch(cells[at]) for at in ids):
        return False
    if fields.recognise(kind, cells, {}).keys() >= set(ids):
        return True
    below = {row.cells[at].strip() for row in others for at in ids}
    if below and all(cell.isdigit() for cell in below):
        return True
    if any(cells[at] in below or cells[at][-1].isdigit() for at in ids):
        return False
    raise InvalidError(
        f"line {first.first_line} ({quoted(', '.join(cells))}) may be a header or a record; "
        "pass --header or --no-header"
    )


def _strays(rows: Sequence[Row], header: Row) -> list[Row]:
    width = _filled(header.cells)
    alike = [row for row in rows[: rows.index(header)] if _filled(row.cells) >= width > 1]
    return alike if len(alike) > 1 else []  # one may be a title that holds a comma


def _usual_width(rows: Sequence[Row]) -> tuple[bool, int]:
    widths = {len(row.cells) for row in rows}
    return len(widths) == 1 and widths != {1}, min(widths, default=0)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _padded(cells: Sequence[str], header: bool = True) -> bool:
    spaced = [cell != cell.strip() for cell in cells[1:] if cell]
    return bool(spaced) and (any(spaced) if header else all(spaced))


def _unquoted(cells: Sequence[str]) -> list[str]:
    """A quote after a space does not open a cell, and the padding is not known yet."""
    return [cell.strip().strip('"').strip() for cell in cells]
