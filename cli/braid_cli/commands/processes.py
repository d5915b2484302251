"""The commands that keep running."""

import logging
import subprocess
import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from braid.errors import BraidError
from braid_cli.commands.invocation import connect

if TYPE_CHECKING:
    from braid.store import Store
    from braid_service.server.launcher import Demo

log = logging.getLogger(__name__)

_BRAID_COMMAND = (sys.executable, "-P", "-m", "braid_cli")  # -P ignores the working directory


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
    from braid_migrations import upgrade
    from braid_service.model_registry import ModelRegistry
    from braid_service.server import launcher
    from braid_trainer.models import NAMES, parse_settings

    _configure_logging()
    launcher.serve(
        host,
        port,
        worker_count=workers,
        models=ModelRegistry(NAMES, parse_settings),
        migrate=upgrade,
        trainer_command=None if no_trainer else [*_BRAID_COMMAND, "trainer"],
        demo=_demo() if demo else None,
    )


def trainer() -> None:
    """Take retrain jobs and retrain on schedule."""
    from braid_trainer.jobs.loop import run

    _configure_logging()
    with connect(upgrade=True) as (store, settings):
        run(store, settings)


def _configure_logging() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("alembic").setLevel(logging.WARNING)


def _demo() -> "Demo":
    from braid_cli.demo import SETTINGS, storefront, suggestions
    from braid_service.server.launcher import Demo

    shop = partial(storefront.create_app, api_key="", braid_url_in_browsers="..")
    return Demo(SETTINGS, _populate_demo, shop, suggestions)


def _populate_demo(store: "Store") -> None:
    from braid_cli.demo import seed
    from braid_cli.demo.traffic import add_storefront

    log.info("Training the demo. The first run also compiles the kernels, which takes a while")
    seed(store)
    add_storefront(store)
    with subprocess.Popen([*_BRAID_COMMAND, "train"], stdout=subprocess.DEVNULL) as training:
        from braid_cli.demo.compiling import compile_kernels  # The training need not wait for this.

        compile_kernels(store.changes())
    if training.returncode:
        raise BraidError("the demo could not be trained")
