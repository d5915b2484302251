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
from typing import IO, Any, Literal, get_args

import orjson

from braid.errors import InvalidError
from braid_cli.files import cells
from braid_cli.files.table import STANDARD_STREAM, Format

Row = Mapping[str, Any]

_SUFFIXES: dict[str, Format] = {".ndjson": "jsonl", **{f".{one}": one for one in get_args(Format)}}


def format_of(path: Path, given: Format | None) -> Format:
    if given or _is_stream(path):
        return given or "jsonl"
    if found := _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix):
        return found
    raise InvalidError(
        f"{path}: end the name in .csv, .tsv, .jsonl, .json or .parquet, or pass --format"
    )


def write_rows(path: Path, form: Format, columns: Mapping[str, str], rows: Iterable[Row]) -> int:
    """`columns` gives each its type in Parquet. Returns the number of rows."""
    count = 0

    def counted() -> Iterator[Row]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    with _open_target(path) as file:
        match form:
            case "csv" | "tsv":
                _write_delimited(file, form, list(columns), counted(), not _is_stream(path))
            case "jsonl":
                file.writelines(_json_lines(counted()))
            case "json":
                file.write(b"[\n")
                for place, line in enumerate(_json_lines(counted())):
                    file.write(b"," + line if place else line)
                file.write(b"]\n")
            case "parquet":
                _write_parquet(file, columns, counted())
    return count


def _json_lines(rows: Iterable[Row]) -> Iterator[bytes]:
    return (orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def _write_delimited(
    file: IO[bytes], form: Literal["csv", "tsv"], names: list[str], rows: Iterable[Row], mark: bool
) -> None:
    # Without the byte-order mark, Excel takes UTF-8 for the computer's old code page.
    text = io.TextIOWrapper(file, "utf-8-sig" if mark else "utf-8", newline="")
    try:
        writer = csv.writer(text, "excel" if form == "csv" else "excel-tab")
        writer.writerow(map(cells.guard, names))
        writer.writerows([cells.write(row.get(name)) for name in names] for row in rows)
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
    with path.open("wb") if _is_stream(path) else _replacing(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(path.name, "wb", compresslevel=6, fileobj=file) as packed:
                yield packed
        else:
            yield file


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A draft beside the file, which takes its place once it is whole and on disk."""
    final = path.resolve()
    draft = final.with_name(f".braid-{token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        raise InvalidError(f"{path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)
