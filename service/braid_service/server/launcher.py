"""Prepares the port, the database and the admin key, and then starts the server's processes."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple

from starlette.types import ASGIApp

from braid.errors import BraidError, InvalidError
from braid.settings import Settings
from braid.store import Store
from braid_service.access.api_keys import issue_admin_key
from braid_service.model_registry import ModelRegistry
from braid_service.protocol.origins import is_loopback
from braid_service.server.supervisor import Supervisor, spawn

log = logging.getLogger(__name__)


class Demo(NamedTuple):
    """What the demo adds to an empty server."""

    settings: Mapping[str, str]
    """Environment variables."""
    populate: Callable[[Store], None]
    """Stores the demo's records and trains a model on them."""
    storefront: Callable[[str], ASGIApp]
    """Returns the shop to serve at /shop, which calls the server at the given URL."""
    welcome: Callable[[str], str]
    """Returns the text to print once the server listens at the given URL."""


def serve(
    host: str,
    port: int,
    *,
    worker_count: int,
    models: ModelRegistry,
    migrate: Callable[[Store], None],
    trainer_command: Sequence[str] | None,
    demo: Demo | None,
) -> None:
    """Serve until SIGTERM or SIGINT, with a trainer beside the workers if its command is given."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())  # so that the stack below unwinds

    with ExitStack() as stack:
        if demo:
            _isolate_demo(host, stack.enter_context(TemporaryDirectory(prefix="braid-demo-")))
            os.environ.update(demo.settings)
        settings = Settings.from_environment()
        models.validate(settings.model, {})
        listener = stack.enter_context(_bind(host, port))

        store = stack.enter_context(Store(settings.database_url, settings.cache_dir))
        migrate(store)
        if demo:
            demo.populate(store)
        else:
            _ensure_admin_key(settings, store)

        trainer_environment = dict(os.environ)
        if worker_count > 1:
            metrics_folder = stack.enter_context(TemporaryDirectory(prefix="braid-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder

        supervisor = stack.enter_context(Supervisor())
        if trainer_command:
            supervisor.start("trainer", partial(spawn, trainer_command, trainer_environment))

        # Imported only now, because prometheus-client reads its variable on import.
        from braid_service.server.workers import Workers

        url = _url(host, listener)
        workers = Workers(settings, store, models, worker_count, demo=demo is not None)
        if demo:
            workers.app.mount("/shop", demo.storefront(url))
        listener.listen()
        log.info("Serving at %s", url)
        if demo:
            print(demo.welcome(url), flush=True)
        workers.run(listener, supervisor)


def _bind(host: str, port: int) -> socket.socket:
    """Reserve the port without listening yet, so that a clash shows before the slow steps."""
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = addresses[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise BraidError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    return listener


def _url(host: str, listener: socket.socket) -> str:
    port = listener.getsockname()[1]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _ensure_admin_key(settings: Settings, store: Store) -> None:
    if not settings.auth:
        log.warning("BRAID_AUTH is off: all who can reach the service can read and change its data")
        return
    if settings.admin_key or store.admin_key_hash():
        return

    if not sys.stdout.isatty():  # an admin key printed there would end up in a log
        raise InvalidError(
            "there is no admin key: set BRAID_ADMIN_KEY, or run `braid key` to make one"
        )
    if admin_key := issue_admin_key(store, replace=False):
        print(f"Your admin key, shown only once (`braid key` replaces it):\n\n  {admin_key}\n")


def _isolate_demo(host: str, folder: str) -> None:
    """Point the environment, which the trainer inherits, at a temporary database."""
    if not is_loopback(host):
        raise InvalidError("--demo asks for no key, so its --host must be a loopback address")

    os.environ.pop("BRAID_RAY_ADDRESS", None)
    os.environ.update(
        BRAID_DATABASE_URL=f"sqlite:///{folder}/demo.db",
        BRAID_CACHE_DIR=f"{folder}/snapshots",
        BRAID_AUTH="off",
    )
