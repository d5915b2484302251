"""Reads the users who are to get a list: one id a line, or a column of a table."""

from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path

from braid.errors import InvalidError
from braid_cli.files import cells, fields
from braid_cli.files.delimited import read_delimited
from braid_cli.files.kinds import USERS
from braid_cli.files.layout import SAMPLE_LINES, Layout, find_layout
from braid_cli.files.source import read_lines
from braid_cli.files.table import Dialect, ReadReport


def read_user_list(path: Path, known_users: Container[str]) -> list[str]:
    """Return the ids in the file. Spaces round an id count only if they are in a known user's."""
    lines = read_lines(path)
    try:
        layout = _find_table(lines)
        ids = _read_column(lines, layout) if layout else _read_lines(lines, known_users)
    except InvalidError as error:
        raise InvalidError(f"{path}: {error}") from None
    return [user if user in known_users else user.strip() for user in ids if user.strip()]


def _find_table(lines: Sequence[str]) -> Layout | None:
    """Return the file's layout, if a header names a column of users."""
    with suppress(InvalidError):
        layout = find_layout(lines[:SAMPLE_LINES], USERS, Dialect())
        lines_above = lines[: layout.header.first_line - 1] if layout.header else []
        is_wide = len(layout.names) > 1 and layout.separator != " "
        # Further down in a plain list, "member" or "user 7" is somebody's id.
        if is_wide or (len(layout.names) == 1 and not "".join(lines_above).strip()):
            return layout
    return None


def _read_column(lines: Sequence[str], layout: Layout) -> list[str]:
    # Beside a column called `user`, as in a file of events, `id` is not the user's.
    names = {name.lower(): name for name in layout.names}
    rename = {names["id"]: fields.SKIPPED} if {"user", "id"} <= names.keys() else {}

    report = ReadReport()
    dialect = Dialect(rename=rename, skip_rest=True)
    batches = list(read_delimited(iter(lines), USERS, dialect, report))
    if report.bad_rows:
        raise InvalidError(report.describe(report.bad_rows[0]))
    return [cells.unescape_formula(cell) for batch in batches for cell in batch.columns["id"]]


def _read_lines(lines: Sequence[str], known_users: Container[str]) -> list[str]:
    ids = [line.rstrip("\r\n") for line in lines if line.strip()]
    is_table = any(all(separator in user for user in ids) for separator in ",;\t")
    if ids and is_table and not any(user in known_users for user in ids):
        raise InvalidError("this looks like a table, but no header names a column user or id")
    return ids
