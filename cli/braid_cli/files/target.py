"""Writes rows to a file in the format that its name asks for, all at once or not at all."""

import csv
import gzip
import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile
from typing import IO, Any, get_args

import orjson

from braid.errors import InvalidError
from braid_cli.files import cells
from braid_cli.files.table import STANDARD_STREAM, Format

Row = Mapping[str, Any]

SEPARATORS: Mapping[Format, str] = {"csv": ",", "tsv": "\t"}

_FORMATS_BY_SUFFIX: Mapping[str, Format] = {
    ".ndjson": "jsonl",
    **{f".{name}": name for name in get_args(Format)},
}


def format_of(path: Path, given: Format | None) -> Format:
    """Return the format that the user gave, or else the one that the file's name asks for."""
    if given or _is_stream(path):
        return given or "jsonl"

    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _FORMATS_BY_SUFFIX:
        return _FORMATS_BY_SUFFIX[suffix]
    raise InvalidError(
        f"{path}: end the name in .csv, .tsv, .jsonl, .json or .parquet, or pass --format"
    )


def write_rows(
    path: Path, file_format: Format, columns: Mapping[str, str], rows: Iterable[Row]
) -> int:
    """Write the rows and return their number. `columns` gives each its type in Parquet."""
    count = 0

    def counted() -> Iterator[Row]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    with _open_target(path) as file:
        match file_format:
            case "csv" | "tsv":
                # Without the byte-order mark, Excel takes UTF-8 for the computer's old code page.
                encoding = "utf-8" if _is_stream(path) else "utf-8-sig"
                _write_delimited(file, SEPARATORS[file_format], encoding, list(columns), counted())
            case "jsonl":
                file.writelines(_json_lines(counted()))
            case "json":
                file.write(b"[\n")
                for position, line in enumerate(_json_lines(counted())):
                    file.write(b"," + line if position else line)
                file.write(b"]\n")
            case "parquet":
                _write_parquet(file, columns, counted())
    return count


def _json_lines(rows: Iterable[Row]) -> Iterator[bytes]:
    return (orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def _write_delimited(
    file: IO[bytes], separator: str, encoding: str, names: list[str], rows: Iterable[Row]
) -> None:
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        writer = csv.writer(text, delimiter=separator)
        writer.writerow(map(cells.escape_formula, names))
        writer.writerows([cells.format_cell(row.get(name)) for name in names] for row in rows)
    finally:
        text.detach()


def _write_parquet(file: IO[bytes], columns: Mapping[str, str], rows: Iterable[Row]) -> None:
    from braid_cli.files.parquet import write_parquet  # DuckDB is slow to load

    with TemporaryFile() as json_lines, TemporaryFile() as parquet:
        json_lines.writelines(_json_lines(rows))
        json_lines.seek(0)
        write_parquet(json_lines, columns, parquet)
        shutil.copyfileobj(parquet, file)


def _is_stream(path: Path) -> bool:
    return path == STANDARD_STREAM or path.is_fifo() or path.is_char_device()


@contextmanager
def _open_target(path: Path) -> Iterator[Any]:
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return

    with path.open("wb") if _is_stream(path) else _open_atomically(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(path.name, "wb", compresslevel=6, fileobj=file) as packed:
                yield packed
        else:
            yield file


@contextmanager
def _open_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file, which takes the path's place once it is whole and on disk."""
    target = path.resolve()
    temporary = target.with_name(f".braid-{token_hex(6)}.part")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise InvalidError(f"{path}: {error.strerror}") from None
    finally:
        temporary.unlink(missing_ok=True)
