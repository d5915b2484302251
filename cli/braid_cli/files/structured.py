"""Reads JSON Lines and JSON arrays, whose values have types of their own."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import orjson

from braid.errors import InvalidError
from braid_cli.files import fields
from braid_cli.files.kinds import RecordKind
from braid_cli.files.table import ABSENT, Batch, Dialect, ReadReport, in_batches, quoted


def read_json(
    lines: Iterator[str], kind: RecordKind, dialect: Dialect, report: ReadReport
) -> Iterator[Batch]:
    if dialect.columns:
        raise InvalidError("JSON names its own fields; use --rename OLD=NEW in place of --columns")

    @lru_cache(maxsize=1_000)
    def fields_of(keys: tuple[str, ...]) -> tuple[str, ...]:
        key_fields = fields.assign(kind, keys, dialect)
        report.fields.update(zip(keys, key_fields, strict=True))
        return tuple(key_fields)

    for batch in in_batches(_objects(lines, report)):
        rows = []
        for line, record in batch:
            keys = tuple(record)
            try:
                key_fields = fields_of(keys)
            except InvalidError as error:
                cause = _describe_keys(batch, kind, dialect) or str(error)
                raise report.fatal_error(line, None, cause) from None

            if key_fields == keys:
                rows.append(record)
            else:
                rows.append(dict(zip(key_fields, record.values(), strict=True)))

        batch_fields = dict.fromkeys(chain(kind.required_fields, *rows))
        batch_fields.pop(fields.SKIPPED, None)
        columns = {field: [row.get(field, ABSENT) for row in rows] for field in batch_fields}
        yield Batch([line for line, _ in batch], columns)


def _describe_keys(
    batch: Sequence[tuple[int, dict[str, Any]]], kind: RecordKind, dialect: Dialect
) -> str | None:
    """Return what is wrong with the keys of all these records, so that one message names them."""
    keys = dict.fromkeys(key for _, record in batch for key in record)
    try:
        fields.assign(kind, list(keys), dialect)
    except InvalidError as error:
        return str(error)
    return None


def _objects(lines: Iterator[str], report: ReadReport) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, value in _values(lines, report):
        if isinstance(value, dict):
            yield line, value
        else:
            report.reject(line, None, f"{quoted(value)} is not a JSON object")


def _values(lines: Iterator[str], report: ReadReport) -> Iterator[tuple[int, object]]:
    """Yield the value on each line, or each element if the whole file is one JSON document."""
    numbered_lines = ((line, text) for line, text in enumerate(lines, 1) if not text.isspace())
    first = next(numbered_lines, None)
    if first is None:
        return

    first_line, first_text = first
    if first_text.lstrip().startswith("[") or first_text.strip() == "{":
        report.unit = "record"
        blank_lines = "\n" * (first_line - 1)
        yield from enumerate(_parse_document(blank_lines + first_text + "".join(lines)), 1)
        return

    for line, text in chain([first], numbered_lines):
        try:
            yield line, orjson.loads(text)
        except orjson.JSONDecodeError as error:
            report.reject(line, None, _describe_error(error))


def _parse_document(text: str) -> list[object]:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InvalidError(f"line {error.lineno}: {_describe_error(error)}") from None
    return document if isinstance(document, list) else [document]


def _describe_error(error: orjson.JSONDecodeError) -> str:
    return f"not JSON at character {error.colno} ({error.msg})"
