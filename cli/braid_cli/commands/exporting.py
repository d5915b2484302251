"""`braid export`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from braid.errors import InvalidError
from braid_cli.commands.invocation import AsJson, connect
from braid_cli.files.kinds import KINDS, RecordKind
from braid_cli.files.table import STANDARD_STREAM, Format
from braid_cli.terminal import print_json, print_line, progress_bar

app = typer.Typer(help="Write records, or a list for each user, to a file.")

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="Ends in .csv, .tsv, .jsonl, .json or .parquet, then maybe .gz; - is standard output.",
    ),
]
GivenFormat = Annotated[
    Format | None, typer.Option("--format", help="If not by the file's name; jsonl for a pipe.")
]


def _export_command(kind: RecordKind) -> Callable[..., None]:
    def export(file: File, file_format: GivenFormat = None, as_json: AsJson = False) -> None:
        from braid_cli.files.exporting import export_records
        from braid_cli.files.target import format_of

        file_format = format_of(file, file_format)
        with connect() as (store, _), progress_bar() as progress:
            count = export_records(store, kind, file, file_format, progress)
        _print_written(count, file, as_json)

    return export


for _name, _kind in KINDS.items():
    app.command(_name, help=f"Write what `braid import {_name}` reads back.")(
        _export_command(_kind)
    )


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@app.command()
def recommendations(
    context: typer.Context,
    file: File,
    users: Annotated[
        Path | None, _option("FILE", "Only these users: one id a line, or a table with a header.")
    ] = None,
    n: Annotated[int, typer.Option("--n", "-n", metavar="N", help="Items in each list.")] = 10,
    model: Annotated[str | None, _option("NAME", "Another model than the default.")] = None,
    exclude: Annotated[list[str] | None, _option("ID", "Leave this item out.")] = None,
    tag: Annotated[list[str] | None, _option("TAG", "Only items with any of these.")] = None,
    not_tag: Annotated[list[str] | None, _option("TAG", "Only items with none of these.")] = None,
    where: Annotated[
        list[str] | None, _option("TEST", "Such as 'price<20'; all must hold.")
    ] = None,
    where_not: Annotated[list[str] | None, _option("TEST", "Leave out what meets this.")] = None,
    boost: Annotated[list[str] | None, _option("TEST:FACTOR", "Such as 'margin>0.3:2'.")] = None,
    boost_tag: Annotated[list[str] | None, _option("TAG:FACTOR", "Such as sale:2.")] = None,
    pin: Annotated[list[str] | None, _option("ID:PLACE", "Put an item at a place.")] = None,
    cap: Annotated[list[str] | None, _option("NAME:N", "At most N items with one value.")] = None,
    max_age: Annotated[str | None, _option("TIME", "Published within, such as 48h.")] = None,
    include_seen: Annotated[
        bool | None, typer.Option("--include-seen", help="Keep what the user has seen.")
    ] = None,
    only_seen: Annotated[
        bool, typer.Option("--only-seen", help="Only what the user has seen.")
    ] = False,
    seen_type: Annotated[list[str] | None, _option("TYPE", "Only these count as seen.")] = None,
    seen_within: Annotated[str | None, _option("TIME", "Only so recently counts as seen.")] = None,
    diversity: Annotated[float, _option("0..1", "Relevance to give up for variety.")] = 0.0,
    details: Annotated[bool, typer.Option("--details", help="Add tags and attributes.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add the reasons.")] = False,
    file_format: GivenFormat = None,
    as_json: AsJson = False,
) -> None:
    """Write a list for each user, as GET /recommend gives it."""
    from pydantic import ValidationError

    from braid.lists.options import ListOptions
    from braid.records import describe
    from braid_cli.files.recommendations import export_recommendations, load_recommender
    from braid_cli.files.target import format_of
    from braid_cli.files.user_list import read_user_list

    file_format = format_of(file, file_format)
    given = {name: context.params.get(name) for name in ListOptions.model_fields}
    try:
        options = ListOptions.model_validate(
            {name: value for name, value in given.items() if value not in (None, (), [])}
        )
    except ValidationError as error:
        raise InvalidError(describe(error)) from None

    with connect() as (store, settings), progress_bar() as progress:
        progress(None, "Loading")
        recommender = load_recommender(store, settings.model, model)
        user_ids = read_user_list(users, set(recommender.state.user_ids())) if users else None
        written = export_recommendations(
            recommender, user_ids, options, file, file_format, progress
        )

    if not recommender.snapshots:
        print("No model is trained yet, so every list is of popular items.", file=sys.stderr)
    if unknown := written.unknown_users:
        print(f"Unknown users, who get popular items: {unknown:,}.", file=sys.stderr)
    _print_written(written.rows, file, as_json)


def _print_written(count: int, file: Path, as_json: bool) -> None:
    if file == STANDARD_STREAM:
        return

    if as_json:
        print_json({"rows": count, "file": str(file)})
    else:
        print_line(f"Wrote {count:,} {'row' if count == 1 else 'rows'} to {file}.")
