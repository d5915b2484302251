"""The commands that look after the database."""

import sys
from typing import Annotated

import typer

from braid_cli.commands.invocation import AsJson, assignments, connect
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
    from braid_service.auth import issue_admin_key

    with connect() as (store, settings):
        admin_key = issue_admin_key(store)
    assert admin_key  # it is None only where a key may not be replaced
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
