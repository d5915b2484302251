"""`braid placements`, which keeps placements in a file that can go in version control."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from braid.errors import InvalidError
from braid_cli.commands.invocation import AsJson, connect
from braid_cli.files.table import STANDARD_STREAM
from braid_cli.terminal import print_json, print_line, print_table

app = typer.Typer(help="List, export or import placements.")

File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="A JSON object of placements by name; - is a stream."),
]


@app.callback(invoke_without_command=True)
def list_placements(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return

    placements = _stored()
    if as_json:
        print_json(placements)
    else:
        rows = ([name, json.dumps(body, ensure_ascii=False)] for name, body in placements.items())
        print_table(["Placement", "Query"], rows, labels=2)


@app.command()
def export(file: File = STANDARD_STREAM) -> None:
    """Write every placement."""
    placements = _stored()
    if file == STANDARD_STREAM:
        print_json(placements)
    else:
        text = json.dumps(placements, indent=2, ensure_ascii=False)
        file.write_text(f"{text}\n", encoding="utf-8")
        print_line(f"Placements written to {file}: {len(placements):,}.")


@app.command("import")
def import_placements(file: File, as_json: AsJson = False) -> None:
    """Add or replace placements, all or none. Those that the file lacks stay."""
    from pydantic import TypeAdapter, ValidationError

    from braid.lists.placements import Placement
    from braid.records import PlacementName, describe
    from braid.store import writes

    text = sys.stdin.buffer.read() if file == STANDARD_STREAM else file.read_bytes()
    try:
        placements = TypeAdapter(dict[PlacementName, Placement]).validate_json(text)
    except ValidationError as error:
        raise InvalidError(f"{file}: {describe(error)}") from None

    with connect() as (store, _):
        changed = store.write(writes.PutPlacements(placements))

    present = len(placements) - changed
    if as_json:
        print_json({"changed": changed, "present": present})
    else:
        print_line(f"Placements added or changed: {changed:,}; stored already: {present:,}.")


def _stored() -> dict[str, Any]:
    with connect() as (store, _):
        placements = store.placements().by_name
    return {name: json.loads(stored.placement.text) for name, stored in placements.items()}
