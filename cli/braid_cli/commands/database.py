"""The commands that look after the database."""

import shutil
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from braid_cli.commands.invocation import AsJson, assignments, connect
from braid_cli.files.table import STANDARD_STREAM
from braid_cli.terminal import print_json, print_line, print_table


def event_types(
    declared: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=STRENGTH]...",
            help="Above 0 is interest, 0 is neither interest nor seen, below 0 is dislike.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List or declare event types."""
    from braid.records import parse_strengths
    from braid.store import writes

    strengths = parse_strengths(assignments(declared, "NAME=STRENGTH"))
    with connect() as (store, _):
        if strengths:
            store.write(writes.DeclareTypes(strengths))
        strengths = store.event_types()

    if as_json:
        print_json(strengths)
    else:
        print_table(["Type", "Strength"], ([name, f"{strengths[name]:g}"] for name in strengths))


def key(as_json: AsJson = False) -> None:
    """Make a new admin key, in place of the last one."""
    from braid_service.access.api_keys import issue_admin_key

    with connect() as (store, settings):
        admin_key = issue_admin_key(store)
    assert admin_key  # It is None only where a key may not be replaced.

    if as_json:
        print_json({"key": admin_key})
    else:
        print_line(admin_key)

    if settings.admin_key:
        print("BRAID_ADMIN_KEY is set, and a server uses that key instead.", file=sys.stderr)
    elif sys.stderr.isatty():
        print("Keep this key: only its hash is stored.", file=sys.stderr)


def migrate() -> None:
    """Upgrade the database to this version of Braid."""
    with connect(upgrade=True):
        print_line("The database is up to date.")


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write, or - for standard output.")],
) -> None:
    """Copy the whole database to a file, while it takes writes."""
    from braid.settings import Settings
    from braid.store.urls import open_database
    from braid_migrations.backups import back_up

    # `connect` would refuse an older database, which is the one to back up before an upgrade.
    with closing(open_database(Settings.from_environment().database_url)) as database:
        if file != STANDARD_STREAM:
            back_up(database, file)
            print_line(f"Backed up the database to {file}.")
            return

        with TemporaryDirectory() as folder:
            spooled = Path(folder, "backup")
            back_up(database, spooled)
            with spooled.open("rb") as content:
                shutil.copyfileobj(content, sys.stdout.buffer)


def restore(
    file: Annotated[Path, typer.Argument(help="The backup to read, or - for standard input.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Replace the whole database by a backup. Erased users stay erased."""
    from braid.errors import BraidError
    from braid_migrations import backups

    if sys.stdin.isatty() and not yes:
        print(f"Replace all that the database holds by {file}? [y/N] ", end="", file=sys.stderr)
        sys.stderr.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise BraidError("nothing was restored")

    with connect() as (store, _), TemporaryDirectory() as folder:
        if file == STANDARD_STREAM:
            file = Path(folder, "input")
            with file.open("wb") as spooled:
                shutil.copyfileobj(sys.stdin.buffer, spooled)
        backups.restore(store.database, file)
        counts = store.counts()

    if as_json:
        print_json(counts._asdict())
    else:
        print_line(
            f"Restored the database. Users: {counts.users:,}; items: {counts.items:,}; "
            f"events: {counts.events:,}."
        )
