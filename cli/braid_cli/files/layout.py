"""Finds the separator and the header of a delimited file, from a sample of its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import NamedTuple, Protocol

from braid.errors import InvalidError
from braid_cli.files import fields
from braid_cli.files.kinds import RecordKind
from braid_cli.files.table import Dialect, quoted

SAMPLE_LINES = 100

# Spaces come last, because text between other separators holds them too.
_SEPARATORS = (",", "\t", ";", "::", "|", " ")
_COLUMN_NAME = re.compile(r"(?!(nan|na|n/a|null|none|inf)$)[^\W\d]\D*\d{0,2}", re.IGNORECASE)


class Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


RowsBySeparator = dict[str, list[Row]]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: Sequence[str]
    """Each column's name, which is empty if it has none."""
    header: Row | None
    is_padded: bool
    """Whether the file sets its cells off with spaces, which are then not part of them."""
    records_above_header: Sequence[Row] = ()


class RowReader(Protocol):
    @property
    def line_num(self) -> int: ...

    def __iter__(self) -> Iterator[list[str]]: ...


class _UnquotedReader:
    """Splits at a separator of several characters, which `csv` does not take and nobody quotes."""

    def __init__(self, lines: Iterable[str], separator: str) -> None:
        self._lines = lines
        self._separator = separator
        self.line_num = 0

    def __iter__(self) -> Iterator[list[str]]:
        for line in self._lines:
            self.line_num += 1
            yield line.rstrip("\r\n").split(self._separator)


def split_rows(
    lines: Iterator[str], separator: str, has_quotes: bool, is_padded: bool
) -> RowReader:
    """Return a reader that raises csv.Error at a broken row, and can go on after it."""
    if len(separator) > 1:
        return _UnquotedReader(lines, separator)

    return csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
        skipinitialspace=is_padded or separator == " ",
        strict=True,
    )


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def find_layout(sample: Sequence[str], kind: RecordKind, dialect: Dialect) -> Layout:
    separators = [dialect.separator] if dialect.separator else _SEPARATORS
    rows_by_separator = {
        separator: list(_sample_rows(sample, separator, dialect.has_quotes))
        for separator in separators
    }
    if not any(rows_by_separator.values()):
        raise InvalidError("the file is empty")

    if dialect.columns:
        return _layout_from_columns(rows_by_separator, dialect.columns, kind, dialect)
    if dialect.has_header is False:
        raise InvalidError("--no-header needs --columns, to name the columns")
    return _layout_from_header(rows_by_separator, kind, dialect)


def _sample_rows(sample: Sequence[str], separator: str, has_quotes: bool) -> Iterator[Row]:
    """Yield the rows that are neither blank nor broken."""
    reader = split_rows(iter(sample), separator, has_quotes, is_padded=False)
    while reader.line_num < len(sample):
        first_line = reader.line_num + 1
        try:
            cells = next(iter(reader))
        except csv.Error:
            continue
        if not is_blank(cells):
            yield Row(first_line, reader.line_num, cells)


def _layout_from_header(
    rows_by_separator: RowsBySeparator, kind: RecordKind, dialect: Dialect
) -> Layout:
    """Take for the header the first row that names all the required fields."""
    single_column_layout = None
    fewest_lacking = fields.missing(kind, (), dialect)
    for separator, rows in rows_by_separator.items():
        for row in rows:
            names = _names(row)
            recognised = fields.recognise(kind, names, dialect.rename)
            if lacking := fields.missing(kind, recognised.values(), dialect):
                fewest_lacking = min(fewest_lacking, lacking, key=len)
                continue

            is_padded = any(_paddings(row))
            layout = Layout(separator, names, row, is_padded, _records_above(row, rows))
            if _count_filled(row) > 1 and not (single_column_layout and separator == " "):
                return layout
            # One word may also be a title above the real header, so the search goes on.
            single_column_layout = single_column_layout or layout

    if single_column_layout:
        return single_column_layout

    separator, rows = next(pair for pair in rows_by_separator.items() if pair[1])
    raise InvalidError(
        f"no header names {' and '.join(fewest_lacking)} (line {rows[0].first_line} is "
        f"{quoted(separator.join(rows[0].cells))}); "
        f"{fields.naming_advice(kind, fewest_lacking)}. An unusual separator needs --sep"
    )


def _layout_from_columns(
    rows_by_separator: RowsBySeparator, names: Sequence[str], kind: RecordKind, dialect: Dialect
) -> Layout:
    """Find the separator and the header of a file whose columns the user named."""

    def fits(row: Row) -> bool:
        rest = row.cells[len(names) :]
        return len(row.cells) >= len(names) and (dialect.skip_rest or is_blank(rest))

    fitting_rows = {sep: list(filter(fits, rows)) for sep, rows in rows_by_separator.items()}
    if len(names) == 1 and not dialect.skip_rest:
        separator = next(iter(fitting_rows))  # any that does not occur would fit as well
    else:
        separator = _likeliest_separator(fitting_rows)

    if not fitting_rows[separator]:
        separator = _likeliest_separator(rows_by_separator)
        row = rows_by_separator[separator][0]
        raise InvalidError(
            f"--columns names {len(names)}, but line {row.first_line} has {len(row.cells)} "
            f"between {quoted(separator)}; name every column, with - for one to skip, "
            "pass --skip-rest, or give the separator with --sep"
        )

    rows = rows_by_separator[separator]
    below_titles = dropwhile(lambda row: _count_filled(row) < min(2, len(names)), rows)
    first, *others = list(filter(fits, below_titles)) or rows
    has_header = dialect.has_header
    if has_header is None:
        has_header = _is_header(first, others, kind, fields.recognise(kind, names, {}))

    if dialect.skip_rest:
        names = [*names, *[""] * (len(first.cells) - len(names))]
    paddings = _paddings(first)
    if has_header:
        return Layout(separator, names, first, is_padded=any(paddings))
    return Layout(separator, names, None, is_padded=bool(paddings) and all(paddings))


def _is_header(
    first: Row, others: Sequence[Row], kind: RecordKind, column_fields: dict[int, str]
) -> bool:
    """Tell whether the first row is a header. Raises InvalidError if the file does not show it."""
    cells = _names(first)
    types = {position: kind.type_of(field) for position, field in column_fields.items()}

    numbers_and_times = [
        cells[position]
        for position, field_type in types.items()
        if field_type in ("number", "time") and cells[position]
        if column_fields[position] != "published"  # which may hold words, such as "true"
    ]
    if numbers_and_times:
        return all(_COLUMN_NAME.fullmatch(cell) for cell in numbers_and_times)

    id_positions = {position for position, field_type in types.items() if field_type == "id"}
    first_ids = [cells[position] for position in id_positions]
    if not all(_COLUMN_NAME.fullmatch(cell) for cell in first_ids):
        return False
    if fields.recognise(kind, cells, {}).keys() >= id_positions:
        return True

    other_ids = {row.cells[position].strip() for row in others for position in id_positions}
    if other_ids and all(cell.isdigit() for cell in other_ids):
        return True
    if any(cell in other_ids or cell[-1].isdigit() for cell in first_ids):
        return False

    raise InvalidError(
        f"line {first.first_line} ({quoted(', '.join(cells))}) may be a header or a record; "
        "pass --header or --no-header"
    )


def _records_above(header: Row, rows: Sequence[Row]) -> list[Row]:
    """Return the rows above the header that are too many and too wide to be a title."""
    width = _count_filled(header)
    wide_rows = [row for row in rows[: rows.index(header)] if _count_filled(row) >= width]
    return wide_rows if width > 1 and len(wide_rows) > 1 else []


def _likeliest_separator(rows_by_separator: RowsBySeparator) -> str:
    """Return the separator that splits the most rows, and of equals the one that comes first."""

    def rank(separator: str) -> tuple[float, int]:
        split = [row for row in rows_by_separator[separator] if len(row.cells) > 1]
        # Text between other separators holds spaces too, so they count for half.
        count = len(split) / 2 if separator == " " else len(split)
        first_cells_length = sum(len(row.cells[0]) for row in split)
        return count, -first_cells_length

    return max(rows_by_separator, key=rank)


def _count_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _paddings(row: Row) -> list[bool]:
    """Return whether each filled cell after the first has spaces round it."""
    return [cell != cell.strip() for cell in row.cells[1:] if cell]


def _names(row: Row) -> list[str]:
    """Return the cells without padding, and without the quotes that padding kept from opening."""
    return [cell.strip().strip('"').strip() for cell in row.cells]
