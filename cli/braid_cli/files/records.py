"""Makes records of a file's rows, one by one. Events take the faster way in `events.py`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from braid.amounts import price_amount
from braid_cli.files.kinds import ATTRIBUTE_PREFIX, RecordKind
from braid_cli.files.table import ABSENT, Batch, Dialect, ReadReport, quoted
from braid_cli.files.values import BAD, ColumnReader

Row = dict[str, Any]
"""Values by field. Each attribute is a field of its own, named with ATTRIBUTE_PREFIX."""

_ID_ONCE_A_FLOAT = re.compile(r"\d+[.,]0+|\d[.,]\d+[eE]\+\d+")
_TOTAL_LABEL = re.compile(r"(Grand [Tt]otal|Total|(GRAND )?TOTAL):?")


def read_records(
    batches: Iterable[Batch], kind: RecordKind, dialect: Dialect, report: ReadReport
) -> list[BaseModel]:
    """Return a record for each good row, and report the others."""
    records = []
    merged_rows: dict[str, Row] = {}
    for line, row in _rows(batches, kind, dialect, report):
        record_id = str(row.get("id"))
        earlier = merged_rows.get(record_id)
        if earlier:
            row = _without_clearing(row, earlier)

        if record := _validate(kind, row, line, report):
            records.append(record)
            if kind.has_attributes:
                merged_rows[record_id] = earlier | row if earlier else row
    return records


def note_suspect_ids(column: str, ids: Iterable[Any], report: ReadReport) -> None:
    """Point out the first id that a spreadsheet may have changed."""
    for text in ids:
        if isinstance(text, str) and (text != text.strip() or _ID_ONCE_A_FLOAT.fullmatch(text)):
            report.note(column, f"{column}: {quoted(text)} is taken for an id, exactly as written.")
            return


def _rows(
    batches: Iterable[Batch], kind: RecordKind, dialect: Dialect, report: ReadReport
) -> Iterator[tuple[int, Row]]:
    """Yield the line and the values of each row whose cells could all be parsed."""
    readers: dict[str, ColumnReader] = {}
    for batch in batches:
        columns = []
        for field in batch.columns:
            if field not in readers:
                readers[field] = ColumnReader(field, kind.type_of(field), dialect, batch.separator)
            columns.append(readers[field].read(batch, report, readers[field].parse))
            if batch.separator:
                _note_surprises(kind, field, columns[-1], report)

        # Only Braid's own exports have a column of attributes, and they have no sums.
        may_have_total = batch.separator and "attributes" not in batch.columns
        for line, *values in zip(batch.lines, *columns, strict=True):
            if BAD in values:
                continue
            if may_have_total and _is_total(values):
                report.reject(line, None, "this looks like the sum under a table")
            else:
                yield line, _row(zip(batch.columns, values, strict=True))


def _is_total(values: Sequence[Any]) -> bool:
    """Tell whether a row holds nothing but the word "Total" and numbers."""
    label = values[0]
    if not isinstance(label, str) or not _TOTAL_LABEL.fullmatch(label):
        return False

    types = {type(value) for value in values[1:] if value is not None}
    return bool(types) and types <= {int, float}


def _row(values: Iterable[tuple[str, Any]]) -> Row:
    row = {field: value for field, value in values if value is not ABSENT}

    if isinstance(row.get("published"), bool):
        is_published = row.pop("published")
        row["hidden"] = (row.get("hidden") or False) if is_published else True

    if row.get("attributes") and isinstance(row["attributes"], dict):
        attributes = row.pop("attributes")
        row |= {ATTRIBUTE_PREFIX + name: value for name, value in attributes.items()}
    return row


def _is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [])


def _without_clearing(row: Row, earlier: Row) -> Row:
    """Return the row without the blanks that would clear what earlier rows of its record gave.

    A shop exports a row for each variant of a product, and fills most cells only once.
    """
    filled = {field for field, value in earlier.items() if not _is_blank(value)}
    if any(field.startswith(ATTRIBUTE_PREFIX) for field in filled):
        filled.add("attributes")
    return {
        field: value for field, value in row.items() if field not in filled or not _is_blank(value)
    }


def _validate(kind: RecordKind, row: Row, line: int, report: ReadReport) -> BaseModel | None:
    """Return the row's record, or report the rule that it breaks and return None."""
    record = {}
    attributes = {}
    for field, value in row.items():
        if field.startswith(ATTRIBUTE_PREFIX):
            attributes[field.removeprefix(ATTRIBUTE_PREFIX)] = value
        else:
            record[field] = "" if value is None and field in kind.required_fields else value
    if attributes and not record.get("attributes"):
        record["attributes"] = attributes

    try:
        return kind.model.model_validate(record)
    except ValidationError as error:
        first = error.errors()[0]

    location = first["loc"][:2] if "attributes" in first["loc"] else first["loc"][:1]
    field = ".".join(map(str, location))
    cause = f"{quoted(first['input'])}: {first['msg'].removeprefix('Value error, ')}"
    if field in report.fields.values() and field not in kind.required_fields:
        cause += f"; --rename {quoted(report.column_of(field) + '=-')} skips the column"
    report.reject(line, field, cause)
    return None


def _note_surprises(
    kind: RecordKind, field: str, values: Sequence[Any], report: ReadReport
) -> None:
    """Point out what is read as the file says, though the user may have meant something else."""
    column = report.column_of(field)
    match kind.type_of(field):
        case "id":
            note_suspect_ids(column, values, report)

        case "tags":
            lists = [tags for tags in values if isinstance(tags, list) and tags]
            spaced = [tags[0] for tags in lists if " " in tags[0]]
            if spaced and all(len(tags) == 1 for tags in lists):
                note = f"{column}: {quoted(spaced[0])} is one tag; --tag-sep space would split it."
                report.note(field, note)

        case "attribute" if any(type(value) in (int, float) for value in values):
            texts = (value for value in values if isinstance(value, str))
            if text := next((text for text in texts if not price_amount(text)), None):
                report.note(field, f"{column}: {quoted(text)} is kept as text, not as a number.")
