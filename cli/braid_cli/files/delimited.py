"""Reads CSV and its relatives."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from braid import limits
from braid.errors import InvalidError
from braid_cli.files import fields
from braid_cli.files.kinds import RecordKind
from braid_cli.files.layout import SAMPLE_LINES, Layout, find_layout, is_blank, split_rows
from braid_cli.files.table import Batch, Dialect, ReadReport, in_batches, quoted

_SAMPLE_LINES_IN_QUOTES = 10_000


def read_delimited(
    lines: Iterator[str], kind: RecordKind, dialect: Dialect, report: ReadReport
) -> Iterator[Batch]:
    csv.field_size_limit(limits.MAX_BODY_BYTES)
    sample = _sample(lines, dialect.has_quotes)
    layout = find_layout(sample, kind, dialect)
    names = [name or fields.SKIPPED for name in layout.names]
    column_fields = fields.assign_header(kind, names, dialect, report)
    _check_header(layout, column_fields, dialect, report)

    header_end = layout.header.last_line if layout.header else 0
    rows = _rows(chain(sample[header_end:], lines), header_end, layout, dialect.has_quotes, report)
    for batch in in_batches(rows):
        first_lines, cells = zip(*batch, strict=True)
        columns: dict[str, Sequence[str]] = {}
        for position, column in enumerate(zip(*cells, strict=True)):
            field = column_fields[position]
            if field != fields.SKIPPED:
                columns[field] = list(map(str.strip, column)) if layout.is_padded else column
            elif not layout.names[position] and not dialect.skip_rest:
                _check_unnamed_is_empty(position, first_lines, column, report)
        yield Batch(first_lines, columns, layout.separator)


def _sample(lines: Iterator[str], has_quotes: bool) -> list[str]:
    """Return enough lines to show the layout, even where a row holds a long quoted text."""
    sample = list(islice(lines, SAMPLE_LINES))
    if has_quotes and "".join(sample).count('"') % 2:
        sample += islice(lines, _SAMPLE_LINES_IN_QUOTES)
    return sample


def _check_header(
    layout: Layout, column_fields: Sequence[str], dialect: Dialect, report: ReadReport
) -> None:
    """Report what is left out as a header or a title, and what the header says about tags."""
    header = layout.header
    if header is None:
        return

    for row in layout.records_above_header:
        report.reject(row.first_line, None, "this looks like a record, but is above the header")

    if header.first_line > 1:
        report.note("header", f"The header is line {header.first_line}; all above it is left out.")
    elif dialect.columns and dialect.has_header is None:
        report.note("header", "Line 1 is taken for a header; --no-header reads it as a record.")

    # RecBole's files give each column's type after its name.
    tags_name = dict(zip(column_fields, header.cells, strict=False)).get("tags", "")
    if tags_name.strip().endswith(":token_seq") and not dialect.tag_separator:
        raise InvalidError(
            f"{quoted(tags_name)} holds several tags in a cell; name what separates them, "
            "as in --tag-sep space"
        )


def _rows(
    lines: Iterator[str], lines_above: int, layout: Layout, has_quotes: bool, report: ReadReport
) -> Iterator[tuple[int, list[str]]]:
    """Yield each whole row with the line on which it starts, and report the others."""
    width = len(layout.names)
    named_width = max(count for count, name in enumerate(layout.names, 1) if name)
    header = layout.header.cells if layout.header and width > 1 else None
    reader = split_rows(lines, layout.separator, has_quotes, layout.is_padded)

    last_line = lines_above
    while True:
        try:
            for cells in reader:
                first_line = last_line + 1
                last_line = lines_above + reader.line_num

                if len(cells) == width and cells[0].strip() and cells != header:
                    yield first_line, cells
                elif is_blank(cells):
                    continue
                elif cells == header:
                    report.reject(first_line, None, "the header is repeated here")
                elif len(cells) >= named_width and is_blank(cells[width:]):
                    yield first_line, (cells + [""] * width)[:width]
                else:
                    cause = _describe_width(cells, named_width, layout.separator)
                    report.reject(first_line, None, cause)
            return
        except csv.Error:
            first_line = last_line + 1
            last_line = lines_above + reader.line_num

        cause = (
            "a quoted cell does not end at its closing quote; mend it, "
            "or pass --no-quotes if quotes in this file are plain text"
        )
        if last_line > first_line:  # the cell swallowed other rows, and nothing says which
            raise report.fatal_error(first_line, None, cause)
        report.reject(first_line, None, cause)


def _describe_width(cells: Sequence[str], width: int, separator: str) -> str:
    cause = f"{quoted(separator.join(cells))} should have {width} cells and has {len(cells)}"
    return f"{cause}; quote text that holds {quoted(separator)}" if len(cells) > width else cause


def _check_unnamed_is_empty(
    position: int, lines: Sequence[int], column: Sequence[str], report: ReadReport
) -> None:
    for line, cell in zip(lines, column, strict=True):
        if cell.strip():
            cause = (
                f"column {position + 1} holds {quoted(cell)} but has no name; "
                "name every column with --columns, where - skips one, or pass --skip-rest"
            )
            raise report.fatal_error(line, None, cause)
