"""Lays records out so that importing them gives them back unchanged."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from braid.store import Store
from braid_cli.files import cells, fields
from braid_cli.files.kinds import ATTRIBUTE_PREFIX, FieldType, RecordKind
from braid_cli.files.table import Dialect, Format
from braid_cli.files.target import SEPARATORS, Row, write_rows
from braid_cli.files.values import ColumnReader
from braid_cli.terminal import Progress

_PARQUET_TYPES: Mapping[FieldType, str] = {
    "id": "VARCHAR",
    "text": "VARCHAR",
    "number": "DOUBLE",
    "time": "TIMESTAMPTZ",
    "boolean": "BOOLEAN",
    "tags": "VARCHAR[]",
    "vector": "DOUBLE[]",
    "attributes": "JSON",
}
_MAX_ATTRIBUTE_COLUMNS = 100
_ROWS_PER_PROGRESS_UPDATE = 10_000


def export_records(
    store: Store, kind: RecordKind, path: Path, file_format: Format, progress: Progress
) -> int:
    """Write all records of a kind to a file, and return their number."""
    columns = {
        name: _PARQUET_TYPES[field.type]
        for name, field in kind.fields.items()
        if name != "links"  # an item's links are exported as records of their own
    }
    rows: Iterable[Row] = store.export(kind.name)

    if kind.has_attributes and file_format in SEPARATORS:
        attribute_columns = _attribute_columns(kind, store.export(kind.name))
        columns |= dict.fromkeys(attribute_columns, "VARCHAR")
        rows = _spread_attributes(rows, attribute_columns, SEPARATORS[file_format])

    return write_rows(path, file_format, columns, _with_progress(rows, progress))


def _with_progress(rows: Iterable[Row], progress: Progress) -> Iterator[Row]:
    for count, row in enumerate(rows):
        if count % _ROWS_PER_PROGRESS_UPDATE == 0:
            progress(None, f"{count:,} written")
        yield row


def _attribute_columns(kind: RecordKind, records: Iterable[Row]) -> list[str]:
    """Return the commonest attributes whose names, in a header, would be read back as theirs."""
    counts = Counter(name for record in records for name in record["attributes"] or ())
    return [
        name
        for name, _ in counts.most_common(_MAX_ATTRIBUTE_COLUMNS)
        if name.strip() == name
        and name not in ("", fields.SKIPPED)
        and cells.escape_formula(name) == name
        and '"' not in name
        and not fields.recognise(kind, [name], {})
    ]


def _spread_attributes(
    records: Iterable[Row], columns: Iterable[str], separator: str
) -> Iterator[Row]:
    """Move attributes to their columns, but for values that a cell would change, such as "12"."""
    names = set(columns)
    for record in records:
        attributes: Mapping[str, object] = record["attributes"] or {}
        moved = {
            name: value
            for name, value in attributes.items()
            if name in names and _survives_cell(value, separator)
        }
        kept = {name: value for name, value in attributes.items() if name not in moved}
        yield {**record, **moved, "attributes": kept}


def _survives_cell(value: object, separator: str) -> bool:
    reader = ColumnReader(ATTRIBUTE_PREFIX, "attribute", Dialect(), separator)
    try:
        parsed = reader.parse(str(cells.format_cell(value)))
    except ValueError:
        return False
    return type(parsed) is type(value) and parsed == value
