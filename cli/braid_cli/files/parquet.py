"""Reads and writes Parquet, with DuckDB."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import duckdb

from braid import limits
from braid.errors import InvalidError
from braid_cli.files import fields
from braid_cli.files.kinds import RecordKind
from braid_cli.files.table import FIRST_BATCH_SIZE, Batch, Dialect, ReadReport


def read_parquet(
    file: IO[bytes], kind: RecordKind, dialect: Dialect, report: ReadReport
) -> Iterator[Batch]:
    report.unit = "record"
    with _connect() as database:
        table = database.read_parquet(_path(file), binary_as_string=True)
        names = dialect.columns or table.columns
        unnamed_count = len(table.columns) - len(names)
        if unnamed_count < 0 or (unnamed_count and not dialect.skip_rest):
            raise InvalidError(
                f"--columns names {len(names)}, but the file has {', '.join(table.columns)}"
            )

        expressions = {
            field: _select(f"#{position + 1}", str(table.types[position]))
            for position, field in enumerate(fields.assign_header(kind, names, dialect, report))
            if field != fields.SKIPPED
        }
        database.execute(table.select(", ".join(expressions.values())).sql_query())

        first_record = 1
        while rows := database.fetchmany(FIRST_BATCH_SIZE):
            columns = dict(zip(expressions, zip(*rows, strict=True), strict=True))
            yield Batch(range(first_record, first_record + len(rows)), columns)
            first_record += len(rows)


def write_parquet(json_lines: IO[bytes], types: Mapping[str, str], target: IO[bytes]) -> None:
    """Copy JSON Lines into a Parquet file whose columns have these DuckDB types."""
    with _connect() as database:
        table = database.read_json(
            _path(json_lines),
            columns=dict(types),
            format="newline_delimited",
            maximum_object_size=limits.MAX_BODY_BYTES,
        )
        table.write_parquet(_path(target), compression="zstd", use_tmp_file=False)


def _select(column: str, column_type: str) -> str:
    """Return SQL that gives a column's values, or its lists' elements, in types that JSON has."""
    element_type = column_type.rstrip("[]")
    list_suffix = column_type.removeprefix(element_type)

    if element_type.startswith("TIMESTAMP"):
        casts = ["TIMESTAMP", "VARCHAR"]
    elif element_type.startswith(("TIME", "DATE", "UUID")):
        casts = ["VARCHAR"]
    elif element_type.startswith("DECIMAL"):
        casts = ["HUGEINT" if element_type.endswith(",0)") else "DOUBLE"]
    elif column_type == "FLOAT":  # a list of them is a vector, which stays in single precision
        casts = ["VARCHAR", "DOUBLE"]  # by way of text, so that 0.1 in single precision stays 0.1
    else:
        casts = []
    return column + "".join(f"::{cast}{list_suffix}" for cast in casts)


def _path(file: IO[bytes]) -> str:
    """Return a path to an open file. DuckDB might take its own name for a pattern or a URL."""
    return f"/dev/fd/{file.fileno()}"


@contextmanager
def _connect() -> Iterator[duckdb.DuckDBPyConnection]:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(config={**offline, "temp_directory": ""}) as database:
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield database
    except duckdb.Error as error:
        raise InvalidError(f"Parquet: {str(error).splitlines()[0]}") from None
