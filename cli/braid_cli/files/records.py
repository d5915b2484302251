"""Makes records of a file's rows, one by one. Events take the faster way in `events.py`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from braid_cli.files import fields
from braid_cli.files.table import ABSENT, Batch, Dialect, Findings, Kind, quoted
from braid_cli.files.values import BAD, Column

# A whole number that was once held as a float, or the sum under a table.
_ODD_ID = re.compile(r"\d+[.,]0+|\d[.,]\d+E\+\d+|(grand )?total:?", re.IGNORECASE)


def read_records(
    batches: Iterable[Batch], kind: Kind, dialect: Dialect, findings: Findings
) -> Iterator[Any]:
    """Yields the type of record that `fields.RECORDS` has for the kind."""
    columns: dict[str, Column] = {}
    for batch in batches:
        values = []
        for field in batch.columns:
            column = columns.setdefault(field, Column(field, dialect, batch.separator))
            values.append(column.read(batch, findings, column.value))
            _note_surprises(field, batch, values[-1], findings)
        for line, *row in zip(batch.lines, *values, strict=True):
            if BAD not in row:
                given = dict(zip(batch.columns, row, strict=True))
                if record := _record(fields.RECORDS[kind], given, line, findings):
                    yield record


def _record(
    model: type[BaseModel], row: Mapping[str, Any], line: int, findings: Findings
) -> BaseModel | None:
    record, attributes = {}, {}
    for field, value in row.items():
        if field.startswith(fields.ATTRIBUTE) and value is not ABSENT:
            attributes[field.removeprefix(fields.ATTRIBUTE)] = value
        elif value is not ABSENT:
            record[field] = "" if value is None and field in fields.IDS else value
    if attributes and isinstance(nested := record.get("attributes") or {}, dict):
        record["attributes"] = attributes | nested
    try:
        return model.model_validate(record)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][: 2 if "attributes" in first["loc"] else 1]))
        cause = first["msg"].removeprefix("Value error, ")
        findings.reject(line, where, f"{quoted(first['input'])}: {cause}")
        return None


def _note_surprises(field: str, batch: Batch, values: list[Any], findings: Findings) -> None:
    """What is read as the file says, though the user may well have meant something else."""
    if batch.separator is None:
        return
    name = findings.column_of(field)
    if field in fields.IDS:
        note_odd_ids(name, values, findings)
    elif field == "tags":
        lists = [value for value in values if isinstance(value, list) and value]
        joined = [tags[0] for tags in lists if "," in tags[0] or ";" in tags[0]]
        if joined and all(len(tags) == 1 for tags in lists):
            findings.note(field, f"{name}: {quoted(joined[0])} is one tag; only | separates tags.")
    elif field.startswith(fields.ATTRIBUTE):
        texts = [value for value in values if isinstance(value, str)]
        numeric = any(type(value) in (int, float) for value in values)
        if texts and (numeric or all(not text.strip("0123456789., $€£%") for text in texts)):
            findings.note(field, f"{name}: {quoted(texts[0])} is kept as text, not as a number.")


def note_odd_ids(column: str, ids: Iterable[Any], findings: Findings) -> None:
    for one in ids:
        if isinstance(one, str) and (one != one.strip() or _ODD_ID.fullmatch(one)):
            findings.note(
                column, f"{column}: {quoted(one)} is taken for an id, exactly as written."
            )
            return
