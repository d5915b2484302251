"""Lays records out so that importing them gives them back unchanged."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from braid.store import Store
from braid_cli.files import cells, fields
from braid_cli.files.table import Dialect, Format, Kind
from braid_cli.files.target import Row, write_rows
from braid_cli.files.values import Column
from braid_cli.terminal import Progress

_PARQUET_TYPES = {
    **dict.fromkeys(fields.NUMBERS, "DOUBLE"),
    **dict.fromkeys(fields.TIMES, "TIMESTAMPTZ"),
    "tags": "VARCHAR[]",
    "hidden": "BOOLEAN",
    "attributes": "JSON",
}
_ATTRIBUTE_COLUMNS = 100


def export_records(store: Store, kind: Kind, path: Path, form: Format, progress: Progress) -> int:
    names = [name for name in fields.names_of(kind) if name != "links"]
    rows: Iterable[Row]
    if kind == "event-types":
        rows = [{"name": name, "strength": value} for name, value in store.event_types().items()]
    else:
        rows = store.export(kind)
    if kind == "items" and form in ("csv", "tsv"):
        own = _own_columns(store.export("items"))
        names += own
        rows = _spread(rows, set(own), "," if form == "csv" else "\t")
    columns = {name: _PARQUET_TYPES.get(name, "VARCHAR") for name in names}
    return write_rows(path, form, columns, _reported(rows, progress))


def _reported(rows: Iterable[Row], progress: Progress) -> Iterator[Row]:
    for count, row in enumerate(rows):
        if count % 10_000 == 0:
            progress(None, f"{count:,} written")
        yield row


def _own_columns(items: Iterable[Row]) -> list[str]:
    """The commonest attributes whose names would be read back as theirs."""
    counts = Counter(name for item in items for name in item["attributes"] or ())
    return [
        name
        for name, _ in counts.most_common(_ATTRIBUTE_COLUMNS)
        if name.strip() == name
        and name not in ("", fields.SKIPPED)
        and cells.guard(name) == name
        and '"' not in name
        and not fields.recognise("items", [name], {})
    ]


def _spread(items: Iterable[Row], own: set[str], separator: str) -> Iterator[Row]:
    """A value that a plain cell would change, such as the text "12", stays in `attributes`."""
    for item in items:
        attributes: Mapping[str, object] = item["attributes"] or {}
        plain = {
            name: value
            for name, value in attributes.items()
            if name in own and _reads_back(value, separator)
        }
        rest = {name: value for name, value in attributes.items() if name not in plain}
        yield {**item, **plain, "attributes": rest}


def _reads_back(value: object, separator: str) -> bool:
    try:
        read = Column(fields.ATTRIBUTE, Dialect(), separator).value(str(cells.write(value)))
    except ValueError:
        return False
    return type(read) is type(value) and read == value
