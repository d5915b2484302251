"""Reads and writes Parquet, with DuckDB."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import duckdb

from braid import limits
from braid.errors import InvalidError
from braid_cli.files import fields
from braid_cli.files.table import FIRST_ROWS, Batch, Dialect, Findings, Kind

# Python has no such types, or the rules for records do not take them.
_READ_AS_TEXT = ("TIME", "DATE", "UUID")


def read_parquet(
    file: IO[bytes], kind: Kind, dialect: Dialect, findings: Findings
) -> Iterator[Batch]:
    findings.unit = "record"
    with _duckdb() as database:
        table = database.read_parquet(_path(file), binary_as_string=True)
        names = dialect.columns or table.columns
        if len(names) != len(table.columns):
            raise InvalidError(
                f"--columns names {len(names)}, but the file has {', '.join(table.columns)}"
            )
        filled = fields.of_header(kind, names, dialect.rename, findings)
        wanted = {
            name: _plain_value(place, str(table.types[place]))
            for place, name in enumerate(filled)
            if name != fields.SKIPPED
        }
        database.execute(table.select(", ".join(wanted.values())).sql_query())
        start = 1
        while rows := database.fetchmany(FIRST_ROWS):
            columns = dict(zip(wanted, zip(*rows, strict=True), strict=True))
            yield Batch(range(start, start + len(rows)), columns)
            start += len(rows)


def write_parquet(json_lines: IO[bytes], types: Mapping[str, str], target: IO[bytes]) -> None:
    """`types` gives each column its DuckDB type."""
    with _duckdb() as database:
        database.read_json(
            _path(json_lines),
            columns=dict(types),
            format="newline_delimited",
            maximum_object_size=limits.MAX_BODY_BYTES,
        ).write_parquet(_path(target), compression="zstd", use_tmp_file=False)


def _plain_value(place: int, kind: str) -> str:
    column = f"#{place + 1}"
    if kind.startswith("TIMESTAMP"):
        return f"{column}::TIMESTAMP::VARCHAR"
    if kind.startswith(_READ_AS_TEXT):
        return f"{column}::VARCHAR"
    if kind.startswith("DECIMAL"):
        return f"{column}::{'HUGEINT' if kind.endswith(',0)') else 'DOUBLE'}"
    # By way of text, so that 0.1 in single precision stays 0.1.
    return f"{column}::VARCHAR::DOUBLE" if kind == "FLOAT" else column


def _path(file: IO[bytes]) -> str:
    """The file may have no name, and DuckDB would take one for a pattern or an address."""
    return f"/dev/fd/{file.fileno()}"


@contextmanager
def _duckdb() -> Iterator[duckdb.DuckDBPyConnection]:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(config={**offline, "temp_directory": ""}) as database:
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield database
    except duckdb.Error as error:
        raise InvalidError(f"Parquet: {str(error).splitlines()[0]}") from None
