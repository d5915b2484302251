"""Reads CSV and its relatives."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from braid import limits
from braid_cli.files import fields
from braid_cli.files.layout import Layout, find_layout, is_blank, split
from braid_cli.files.table import Batch, Dialect, Findings, Kind, in_batches, quoted

_HEAD_LINES = 100


def read_delimited(
    lines: Iterator[str], kind: Kind, dialect: Dialect, findings: Findings
) -> Iterator[Batch]:
    csv.field_size_limit(limits.MAX_BODY_BYTES)
    head = _head(lines, dialect.quotes)
    layout = find_layout(head, kind, dialect)
    names = [name or fields.SKIPPED for name in layout.names]
    filled = fields.of_header(kind, names, dialect.rename, findings)
    _note_header(layout, dialect, findings)
    above = layout.header.last_line if layout.header else 0
    rows = _rows(chain(head[above:], lines), above, layout, dialect.quotes, findings)
    for batch in in_batches(rows):
        starts, cells = zip(*batch, strict=True)
        columns = {}
        for place, column in enumerate(zip(*cells, strict=True)):
            if not layout.names[place]:
                _check_unused(place, starts, column, findings)
            elif filled[place] != fields.SKIPPED:
                columns[filled[place]] = list(map(str.strip, column)) if layout.padded else column
        yield Batch(starts, columns, layout.separator)


def _head(lines: Iterator[str], quotes: bool) -> list[str]:
    """Enough lines to show the layout, even where the first row holds a long quoted text."""
    head = list(islice(lines, _HEAD_LINES))
    if quotes and "".join(head).count('"') % 2:
        head += islice(lines, 100 * _HEAD_LINES)
    return head


def _note_header(layout: Layout, dialect: Dialect, findings: Findings) -> None:
    for row in layout.strays:
        findings.reject(row.first_line, None, "this looks like a record, but is above the header")
    if header := layout.header:
        if header.first_line > 1:
            findings.note(
                "header", f"The header is line {header.first_line}; all above it is left out."
            )
        elif dialect.columns and dialect.header is None:
            findings.note(
                "header", "Line 1 is taken for a header; --no-header reads it as a record."
            )


def _rows(
    lines: Iterator[str], above: int, layout: Layout, quotes: bool, findings: Findings
) -> Iterator[tuple[int, list[str]]]:
    """Each whole row with the line that it starts on. Other rows go to `findings`."""
    width = len(layout.names)
    needed = max(place for place, name in enumerate(layout.names, 1) if name)
    header = layout.header.cells if layout.header and width > 1 else None
    reader = split(lines, layout.separator, quotes, layout.padded)
    end = above
    while True:
        try:
            for cells in reader:
                start, end = end + 1, above + reader.line_num
                if len(cells) == width and cells[0].strip() and cells != header:
                    yield start, cells
                elif is_blank(cells):
                    continue
                elif cells == header:
                    findings.reject(start, None, "the header is repeated here")
                elif len(cells) >= needed and is_blank(cells[width:]):
                    yield start, (cells + [""] * width)[:width]
                else:
                    findings.reject(start, None, _wrong_width(cells, needed, layout.separator))
        except csv.Error:
            start, end = end + 1, above + reader.line_num
            cause = (
                "a quoted cell does not end at its closing quote; mend it, "
                "or pass --no-quotes if quotes in this file are plain text"
            )
            if end > start:  # it swallowed other rows, and nothing says which
                raise findings.stop(start, None, cause) from None
            findings.reject(start, None, cause)
        else:
            return


def _wrong_width(cells: Sequence[str], width: int, separator: str) -> str:
    cause = f"{quoted(separator.join(cells))} should have {width} cells and has {len(cells)}"
    return f"{cause}; quote text that holds {quoted(separator)}" if len(cells) > width else cause


def _check_unused(
    place: int, starts: Sequence[int], column: Sequence[str], findings: Findings
) -> None:
    for line, cell in zip(starts, column, strict=True):
        if cell.strip():
            raise findings.stop(
                line,
                None,
                f"column {place + 1} holds {quoted(cell)} but has no name; "
                "name every column with --columns, where - skips one",
            )
