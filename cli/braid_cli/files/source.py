"""Opens a file or standard input, tells its format by its first bytes, and reads it in batches."""

import gzip
import io
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from braid.errors import InvalidError
from braid_cli.files.delimited import read_delimited
from braid_cli.files.kinds import RecordKind
from braid_cli.files.structured import read_json
from braid_cli.files.table import STANDARD_STREAM, Batch, Dialect, ReadReport
from braid_cli.terminal import Progress

_GZIP_MAGIC = b"\x1f\x8b"
_PARQUET_MAGIC = b"PAR1"
_ZIP_AND_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]]|$)')
# A declaration, or a tag that another follows. A header such as <user>,<item> is neither.
_XML_START = re.compile(r"\s*<([?!]|\w[^<>]*>\s*<\w)")
_SAMPLE_LINES = 20


def read_batches(
    path: Path, kind: RecordKind, dialect: Dialect, report: ReadReport, progress: Progress
) -> Iterator[Batch]:
    with ExitStack() as stack:
        file = _open_unpacked(path, stack)
        magic = _magic(file)
        if magic in _ZIP_AND_WORKBOOK_MAGIC:
            raise InvalidError("this is a workbook or a zip archive; save or unpack it as CSV")

        if magic == _PARQUET_MAGIC:
            from braid_cli.files.parquet import read_parquet  # DuckDB is slow to load

            progress(None, "Reading")
            yield from read_parquet(file, kind, dialect, report)
            return

        lines = _lines(file, dialect.encoding)
        sample = list(islice(lines, _SAMPLE_LINES))
        if any("\0" in line[:2] for line in sample):
            raise _encoding_error(1, dialect.encoding)
        if _XML_START.match("".join(sample)):
            raise InvalidError("XML and HTML are not read; save it as CSV, JSON or Parquet")

        is_json = _JSON_START.match("".join(sample)) and not dialect.separator
        read = read_json if is_json else read_delimited
        size = os.fstat(file.fileno()).st_size
        for batch in read(chain(sample, lines), kind, dialect, report):
            progress(file.tell() / size, "Reading")
            yield batch


def read_lines(path: Path) -> list[str]:
    with ExitStack() as stack:
        return list(_lines(_open_unpacked(path, stack), "utf-8"))


def _open_unpacked(path: Path, stack: ExitStack) -> IO[bytes]:
    """Open a file, or a copy of a pipe or of gzipped data, so that every reader can seek."""

    def temporary_copy(stream: io.BufferedIOBase | IO[bytes]) -> IO[bytes]:
        copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        return copy

    file: IO[bytes]
    if path == STANDARD_STREAM:
        file = temporary_copy(sys.stdin.buffer)
    else:
        file = stack.enter_context(path.open("rb"))
    if not file.seekable():
        file = temporary_copy(file)

    if not _magic(file).startswith(_GZIP_MAGIC):
        return file
    try:
        with gzip.open(file) as unpacked:
            return temporary_copy(unpacked)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidError(f"the gzip data is damaged or cut short ({error})") from None


def _magic(file: IO[bytes]) -> bytes:
    return os.pread(file.fileno(), 4, 0)


def _lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    line_count = 0
    try:
        with open(file.fileno(), encoding=encoding, newline="", closefd=False) as text:
            for line_count, line in enumerate(text, 1):
                yield line.removeprefix("\ufeff") if line_count == 1 else line
    except LookupError:
        raise InvalidError(
            f"--encoding {encoding} is unknown; try utf-8, cp1252 or utf-16"
        ) from None
    except UnicodeDecodeError as error:
        lines_ahead = error.object[: error.start].count(b"\n")  # text is decoded in blocks
        raise _encoding_error(line_count + lines_ahead + 1, encoding) from None
    except UnicodeError:
        raise _encoding_error(1, encoding) from None


def _encoding_error(line: int, encoding: str) -> InvalidError:
    return InvalidError(
        f"line {line} is not {encoding} text; name the file's encoding, as in --encoding cp1252 "
        "or --encoding utf-16, or save it as UTF-8"
    )
