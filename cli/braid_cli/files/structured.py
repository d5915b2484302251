"""Reads JSON Lines and JSON arrays, whose values have types of their own."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import orjson

from braid.errors import InvalidError
from braid_cli.files import fields
from braid_cli.files.table import ABSENT, Batch, Dialect, Findings, Kind, in_batches, quoted


def read_json(
    lines: Iterator[str], kind: Kind, dialect: Dialect, findings: Findings
) -> Iterator[Batch]:
    if dialect.columns:
        raise InvalidError("JSON names its own fields; use --rename OLD=NEW in place of --columns")

    @lru_cache(maxsize=1_000)
    def fields_for(keys: tuple[str, ...]) -> tuple[str, ...]:
        filled = fields.assign(kind, keys, dialect.rename)
        findings.fields.update(zip(keys, filled, strict=True))
        return tuple(filled)

    for batch in in_batches(_objects(lines, findings)):
        rows = []
        for line, record in batch:
            try:
                filled = fields_for(keys := tuple(record))
            except ValueError as error:
                raise findings.stop(line, None, str(error)) from None
            rows.append(
                record if filled == keys else dict(zip(filled, record.values(), strict=True))
            )
        names = dict.fromkeys(chain(fields.missing(kind, ()), *rows))
        names.pop(fields.SKIPPED, None)
        yield Batch(
            [line for line, _ in batch],
            {name: [row.get(name, ABSENT) for row in rows] for name in names},
        )


def _objects(lines: Iterator[str], findings: Findings) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, value in _values(lines, findings):
        if isinstance(value, dict):
            yield line, value
        else:
            findings.reject(line, None, f"{quoted(value)} is not a JSON object")


def _values(lines: Iterator[str], findings: Findings) -> Iterable[tuple[int, object]]:
    numbered = ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())
    for start, first in islice(numbered, 1):
        if first.lstrip().startswith("[") or first.strip() == "{":
            findings.unit = "record"
            yield from enumerate(_document("\n" * (start - 1) + first + "".join(lines)), 1)
            return
        for number, line in chain([(start, first)], numbered):
            try:
                yield number, orjson.loads(line)
            except orjson.JSONDecodeError as error:
                findings.reject(number, None, _not_json(error))


def _document(text: str) -> list[object]:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InvalidError(f"line {error.lineno}: {_not_json(error)}") from None
    return document if isinstance(document, list) else [document]


def _not_json(error: orjson.JSONDecodeError) -> str:
    return f"not JSON at character {error.colno} ({error.msg})"
