"""The commands that keep running."""

from typing import Annotated

import typer

from braid_cli.commands.invocation import connect


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Serving processes.")] = 1,
    no_trainer: Annotated[
        bool, typer.Option("--no-trainer", help="Start no trainer, as one runs elsewhere.")
    ] = False,
    demo: Annotated[
        bool, typer.Option("--demo", help="Serve simulated data from a database of its own.")
    ] = False,
) -> None:
    """Serve HTTP, and start a trainer."""
    from braid_cli.serve import serve

    serve(host=host, port=port, workers=workers, trainer=not no_trainer, demo=demo)


def trainer() -> None:
    """Take retrain jobs and retrain on schedule."""
    from braid_trainer.jobs.loop import run

    with connect(upgrade=True) as (store, settings):
        run(store, settings)
