"""The commands that train, compare and choose models."""

import json
from typing import Annotated, Literal

import typer

from braid_cli import reports
from braid_cli.commands.invocation import AsJson, assignments, connect
from braid_cli.terminal import print_json, print_line, progress_bar

snapshots = typer.Typer()


def train(
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The default is BRAID_MODEL, or braid.")
    ] = None,
    fixed_settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Fix a setting, such as factors=64."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train now, activate the snapshot and print its report."""
    from braid_trainer.train import train

    given = {
        name: _parse_setting(text)
        for name, text in assignments(fixed_settings, "KEY=VALUE").items()
    }
    with connect() as (store, settings), progress_bar() as progress:
        model = model or settings.model
        snapshot, report = train(store, settings, model, given, progress)
        is_active = store.snapshots.get(snapshot).active

    if as_json:
        print_json({"snapshot": snapshot, "model": model, "active": is_active, "report": report})
        return

    state = "active" if is_active else "stored, but inactive: someone rolled back meanwhile"
    print_line(f"Snapshot {snapshot} of {model} is {state}.")
    reports.print_report(model, report)


def evaluate(
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME", help="Repeat it to compare several."),
    ] = None,
    split: Annotated[
        Literal["random", "time", "cold"],
        typer.Option(help="Hold out random events, the latest ones, or whole items."),
    ] = "random",
    as_json: AsJson = False,
) -> None:
    """Hold data out and compare models with plain baselines."""
    from braid_trainer.evaluation.comparison import evaluate

    with connect() as (store, settings), progress_bar() as progress:
        comparison = evaluate(store, settings, models or [settings.model], split, progress)

    if as_json:
        print_json(comparison)
    else:
        reports.print_comparison(comparison)


@snapshots.callback(invoke_without_command=True)
def list_snapshots(context: typer.Context, as_json: AsJson = False) -> None:
    """List snapshots, or activate one."""
    from braid.store.training_answers import describe_snapshot

    if context.invoked_subcommand:
        return

    with connect() as (store, _):
        listed = [describe_snapshot(snapshot) for snapshot in store.snapshots.all()]

    if as_json:
        print_json({"snapshots": listed})
    else:
        reports.print_snapshots(listed)


@snapshots.command()
def activate(
    context: typer.Context,
    snapshot: Annotated[int, typer.Argument(metavar="ID")],
    as_json: AsJson = False,
) -> None:
    """Serve this snapshot. An older one is held until you retrain or activate the newest."""
    from braid.store.training_answers import describe_snapshot

    with connect() as (store, _):
        store.snapshots.download(store.snapshots.get(snapshot))  # refuses a corrupt one
        active = store.snapshots.activate(snapshot)

    if as_json or (context.parent and context.parent.params["as_json"]):
        print_json(describe_snapshot(active))
    else:
        held = " Scheduled retraining will not replace it." if active.held else ""
        print_line(f"Snapshot {active.id} of {active.model} is active.{held}")


def _parse_setting(text: str) -> object:
    """Parse a setting's value as JSON, as the HTTP API does. A bare word is taken as text."""
    try:
        return json.loads(text)
    except ValueError:
        return text
