"""`braid import`."""

import gc
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from braid.errors import InvalidError
from braid_cli.commands.invocation import AsJson, assignments, connect
from braid_cli.files.table import Dialect, Findings, Kind
from braid_cli.terminal import print_json, print_line, progress_bar

if TYPE_CHECKING:
    from braid.store import Tally

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def import_records(
    kind: Annotated[Kind, typer.Argument(help="What the file holds.")],
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="CSV, JSON Lines, a JSON array or Parquet, plain or gzipped; - is standard input.",
        ),
    ],
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Name the columns in order; - skips one.")
    ] = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a column; OLD=- skips it.")
    ] = None,
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="With --columns: whether there is a header."),
    ] = None,
    sep: Annotated[
        str | None, typer.Option(metavar="S", help="The separator, such as ';', tab or space.")
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="E", help="Such as cp1252 or utf-16.")] = "utf-8",
    no_quotes: Annotated[
        bool, typer.Option("--no-quotes", help="Quotation marks in the file are plain text.")
    ] = False,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="The order in dates like 01/02/24.")
    ] = None,
    untyped: Annotated[
        str | None, typer.Option("--type", metavar="T", help="The type of events that name none.")
    ] = None,
    hide_missing: Annotated[
        bool, typer.Option("--hide-missing", help="Hide the items that the file lacks.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Store the good rows and list the bad ones.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and count, but store nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Load a file, all or nothing."""
    from braid_cli.files.importing import Import, run_import

    if untyped is not None and kind != "events":
        raise InvalidError("--type is only for events")
    if hide_missing and kind != "items":
        raise InvalidError("--hide-missing is only for items")
    if sep and set(sep) & set('"\r\n'):
        raise InvalidError("--sep cannot hold a quotation mark or a line break")
    dialect = Dialect(
        columns=[name.strip() for name in columns.split(",")] if columns else None,
        rename=assignments(rename, "OLD=NEW"),
        separator=sep and _SEPARATOR_NAMES.get(sep, sep),
        encoding=encoding,
        header=header,
        quotes=not no_quotes,
        decimal=decimal,
        dates=dates,
    )
    job = Import(kind, file, dialect, untyped, hide_missing, skip_bad, dry_run)
    with connect() as (store, _), progress_bar() as progress:
        gc.disable()  # rows hold no cycles, and searching them for some doubles the time
        try:
            tally, findings = run_import(store, job, progress)
        finally:
            gc.enable()
    if as_json:
        print_json(
            {
                **asdict(tally),
                "skipped": len(findings.bad_lines),
                "dry_run": dry_run,
                "columns": findings.fields,
                "bad_rows": [row._asdict() for row in findings.bad_rows],
                "notes": list(findings.notes.values()),
            }
        )
    else:
        _print_outcome(kind, tally, findings, dry_run)


def _print_outcome(kind: Kind, tally: "Tally", findings: Findings, dry_run: bool) -> None:
    from braid_cli.files.fields import ATTRIBUTE, SKIPPED

    rarer = {
        "ignored as their users were erased": tally.ignored,
        "hidden": tally.hidden,
        "skipped": len(findings.bad_lines),
    }
    print_line(
        f"{kind.capitalize()}: {tally.added:,} added, {tally.changed:,} changed, "
        f"{tally.combined:,} combined, {tally.present:,} already present"
        + "".join(f", {count:,} {what}" for what, count in rarer.items() if count)
        + (". Dry run: nothing was stored." if dry_run else ".")
    )
    attributes = [name for name, field in findings.fields.items() if field.startswith(ATTRIBUTE)]
    renamed = [
        f"{name} skipped" if field == SKIPPED else f"{name} as {field}"
        for name, field in findings.fields.items()
        if name.lower() != field and name not in attributes
    ]
    for heading, names in (("Columns", renamed), ("Attributes", attributes)):
        if names:
            print_line(f"{heading}: {', '.join(names)}.")
    for note in findings.notes.values():
        print_line(note)
    for row in findings.bad_rows:
        print_line(f"Skipped {findings.describe(row)}")
