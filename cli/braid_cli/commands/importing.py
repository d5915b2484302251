"""`braid import`."""

import gc
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from braid.errors import InvalidError
from braid_cli.commands.invocation import AsJson, assignments, connect
from braid_cli.files.kinds import ATTRIBUTE_PREFIX, EVENTS, ITEMS, KINDS, RecordKind
from braid_cli.files.table import Dialect, ReadReport
from braid_cli.terminal import print_json, print_line, progress_bar

if TYPE_CHECKING:
    from braid.store import Tally, WeightMode

_SEPARATORS_BY_NAME = {"tab": "\t", "\\t": "\t", "space": " "}


def _parse_kind(name: str) -> RecordKind:
    if name not in KINDS:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(KINDS)}")
    return KINDS[name]


def _parse_separator(text: str) -> str:
    if set(text) & set('"\r\n'):
        raise typer.BadParameter("a separator cannot hold a quotation mark or a line break")
    return _SEPARATORS_BY_NAME.get(text, text)


def import_records(
    kind: Annotated[
        RecordKind,
        typer.Argument(
            parser=_parse_kind, metavar="KIND", help=f"What the file holds: {', '.join(KINDS)}."
        ),
    ],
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
    skip_rest: Annotated[
        bool, typer.Option("--skip-rest", help="Skip the columns that are no field, unless named.")
    ] = False,
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="With --columns: whether there is a header."),
    ] = None,
    sep: Annotated[
        str | None,
        typer.Option(
            parser=_parse_separator, metavar="S", help="The separator, such as ';', tab or space."
        ),
    ] = None,
    tag_sep: Annotated[
        str | None,
        typer.Option(
            parser=_parse_separator, metavar="S", help="What separates tags, such as ';' or space."
        ),
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="E", help="Such as cp1252 or utf-16.")] = "utf-8",
    no_quotes: Annotated[
        bool, typer.Option("--no-quotes", help="Quotation marks in the file are plain text.")
    ] = False,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="The order in dates like 01/02/24.")
    ] = None,
    event_type: Annotated[
        str | None, typer.Option("--type", metavar="T", help="The type of events that name none.")
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="The user of events that name none.")
    ] = None,
    returns: Annotated[
        bool, typer.Option("--returns", help="Store events with a negative weight as returns.")
    ] = False,
    add: Annotated[
        bool, typer.Option("--add", help="Add the file's weights to those that are stored.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace stored weights, even by lower ones.")
    ] = False,
    hide_missing: Annotated[
        bool, typer.Option("--hide-missing", help="Hide the items that the file lacks.")
    ] = False,
    max_hidden: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="The share of items that --hide-missing may hide."
        ),
    ] = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Store the good rows and list the bad ones.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and count, but store nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Load a file, all or nothing."""
    from braid_cli.files.importing import ImportJob, run_import

    _check_only_for(
        EVENTS, kind, type=event_type, user=user, returns=returns, add=add, replace=replace
    )
    _check_only_for(ITEMS, kind, tag_sep=tag_sep, hide_missing=hide_missing)
    if max_hidden is not None and not hide_missing:
        raise InvalidError("--max-hidden needs --hide-missing")

    defaults = {"type": event_type, "user": user}
    dialect = Dialect(
        columns=[name.strip() for name in columns.split(",")] if columns else None,
        rename=assignments(rename, "OLD=NEW"),
        skip_rest=skip_rest,
        separator=sep,
        tag_separator=tag_sep,
        encoding=encoding,
        has_header=header,
        has_quotes=not no_quotes,
        decimal_mark=decimal,
        date_order=dates,
        defaults={field: value for field, value in defaults.items() if value is not None},
        negatives_are_returns=returns,
    )
    job = ImportJob(
        kind=kind,
        path=file,
        dialect=dialect,
        weight_mode=_weight_mode(add, replace),
        hide_missing=hide_missing,
        max_hidden=max_hidden,
        skip_bad=skip_bad,
        dry_run=dry_run,
    )

    with connect() as (store, _), progress_bar() as progress:
        gc.disable()  # rows hold no cycles, and searching them for some doubles the time
        try:
            tally, report = run_import(store, job, progress)
        finally:
            gc.enable()

    if as_json:
        _print_as_json(tally, report, dry_run)
    else:
        _print_counts(kind, tally, report, dry_run)
        _print_report(report)


def _check_only_for(expected: RecordKind, kind: RecordKind, **options: object) -> None:
    """Refuse any of these options that is given for another kind of record."""
    for name, value in options.items():
        if kind is not expected and value is not None and value is not False:
            raise InvalidError(f"--{name.replace('_', '-')} is only for {expected.name}")


def _weight_mode(add: bool, replace: bool) -> "WeightMode | None":
    if add and replace:
        raise InvalidError("pass --add or --replace, not both")
    if add:
        return "add"
    return "replace" if replace else None


def _print_as_json(tally: "Tally", report: ReadReport, dry_run: bool) -> None:
    print_json(
        {
            **asdict(tally),
            "skipped": len(report.bad_lines),
            "dry_run": dry_run,
            "columns": report.fields,
            "bad_rows": [row._asdict() for row in report.bad_rows],
            "notes": list(report.notes.values()),
        }
    )


def _print_counts(kind: RecordKind, tally: "Tally", report: ReadReport, dry_run: bool) -> None:
    counts = {
        "added": tally.added,
        "changed": tally.changed,
        "combined": tally.combined,
        "already present": tally.present,
    }
    why_ignored = "they were deleted" if kind is ITEMS else "their users were erased"
    occasional_counts = {
        f"ignored as {why_ignored}": tally.ignored,
        "hidden": tally.hidden,
        "skipped": len(report.bad_lines),
    }
    counts |= {label: count for label, count in occasional_counts.items() if count}

    summary = ", ".join(f"{count:,} {label}" for label, count in counts.items())
    ending = " Dry run: nothing was stored." if dry_run else ""
    print_line(f"{kind.name.capitalize()}: {summary}.{ending}")


def _print_report(report: ReadReport) -> None:
    from braid_cli.files.fields import SKIPPED

    columns_by_heading: dict[str, list[str]] = {"Columns": [], "Attributes": [], "Left out": []}
    for column, field in report.fields.items():
        if field.startswith(ATTRIBUTE_PREFIX):
            columns_by_heading["Attributes"].append(column)
        elif field == SKIPPED:
            columns_by_heading["Left out"].append(column)
        elif field != column.lower():
            columns_by_heading["Columns"].append(f"{column} as {field}")

    for heading, columns in columns_by_heading.items():
        if columns:
            print_line(f"{heading}: {', '.join(columns)}.")
    for note in report.notes.values():
        print_line(note)
    for row in report.bad_rows:
        print_line(f"Skipped {report.describe(row)}")
