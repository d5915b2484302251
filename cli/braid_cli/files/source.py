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
from braid_cli.files.structured import read_json
from braid_cli.files.table import STANDARD_STREAM, Batch, Dialect, Findings, Kind
from braid_cli.terminal import Progress

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_ZIP_OR_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]]|$)')


def read_batches(
    path: Path, kind: Kind, dialect: Dialect, findings: Findings, progress: Progress
) -> Iterator[Batch]:
    with ExitStack() as stack:
        file = _open_plain(path, stack)
        size = os.fstat(file.fileno()).st_size
        magic = _magic(file)
        if magic in _ZIP_OR_WORKBOOK:
            raise InvalidError("this is a workbook or a zip archive; save or unpack it as CSV")
        if magic == _PARQUET:
            from braid_cli.files.parquet import read_parquet  # DuckDB is slow to load

            progress(None, "Reading")
            yield from read_parquet(file, kind, dialect, findings)
            return
        lines = _lines(file, dialect.encoding)
        head = list(islice(lines, 20))
        if any("\0" in line[:2] for line in head):
            raise InvalidError(_other_encoding(1, dialect.encoding))
        is_json = _JSON.match("".join(head)) and not dialect.separator
        read = read_json if is_json else read_delimited
        for batch in read(chain(head, lines), kind, dialect, findings):
            progress(file.tell() / size, "Reading")
            yield batch


def read_lines(path: Path) -> list[str]:
    with ExitStack() as stack:
        return list(_lines(_open_plain(path, stack), "utf-8"))


def _open_plain(path: Path, stack: ExitStack) -> IO[bytes]:
    """Pipes and gzipped files are copied, so that every reader can seek and knows the size."""

    def copy(stream: io.BufferedIOBase | IO[bytes]) -> IO[bytes]:
        spool = stack.enter_context(TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, spool)
        spool.seek(0)
        return spool

    file: IO[bytes]
    if path == STANDARD_STREAM:
        file = copy(sys.stdin.buffer)
    else:
        file = stack.enter_context(path.open("rb"))
    if not file.seekable():
        file = copy(file)
    if not _magic(file).startswith(_GZIP):
        return file
    try:
        with gzip.open(file) as unpacked:
            return copy(unpacked)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidError(f"the gzip data is damaged or cut short ({error})") from None


def _magic(file: IO[bytes]) -> bytes:
    return os.pread(file.fileno(), 4, 0)


def _lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    count = 0
    try:
        with open(file.fileno(), encoding=encoding, newline="", closefd=False) as text:
            for count, line in enumerate(text, 1):
                yield line.removeprefix("\ufeff") if count == 1 else line
    except LookupError:
        raise InvalidError(
            f"--encoding {encoding} is unknown; try utf-8, cp1252 or utf-16"
        ) from None
    except UnicodeDecodeError as error:
        ahead = error.object[: error.start].count(b"\n")  # text is decoded a block at a time
        raise InvalidError(_other_encoding(count + ahead + 1, encoding)) from None
    except UnicodeError:
        raise InvalidError(_other_encoding(1, encoding)) from None


def _other_encoding(line: int, encoding: str) -> str:
    return (
        f"line {line} is not {encoding} text; name the file's encoding, as in --encoding cp1252 "
        "or --encoding utf-16, or save it as UTF-8"
    )
