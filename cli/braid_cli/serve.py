"""`braid serve`: makes the database, the key and the port ready, then starts the processes."""

import logging
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory

from braid.errors import BraidError, InvalidError
from braid.settings import Settings
from braid.store import Store
from braid_cli import demo as bookshop
from braid_cli.supervision import Child, spawn, stop
from braid_migrations import upgrade
from braid_service.auth import issue_admin_key
from braid_service.protocol.origins import is_loopback
from braid_trainer.models import parse_settings

log = logging.getLogger(__name__)

_BRAID = (sys.executable, "-P", "-m", "braid_cli")  # -P: not from the working directory


def serve(host: str, port: int, workers: int, trainer: bool, demo: bool) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("alembic").setLevel(logging.WARNING)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())  # so that the stack below unwinds
    with ExitStack() as stack:
        if demo:
            _isolate_demo(host, stack.enter_context(TemporaryDirectory(prefix="braid-demo-")))
        settings = Settings.from_environment()
        parse_settings(settings.model, {})
        listener = stack.enter_context(_bind(host, port))
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        store = stack.enter_context(Store(settings.database_url, settings.cache_dir))
        upgrade(store)
        if demo:
            _fill_demo(store)
        else:
            _ensure_key(settings, store)

        children: list[Child] = []
        stack.callback(stop, children)
        if trainer:
            children.append(Child("trainer", partial(spawn, [*_BRAID, "trainer"], {**os.environ})))
            children[0].tend()
        if workers > 1:
            folder = stack.enter_context(TemporaryDirectory(prefix="braid-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        from braid_cli.workers import Workers  # only now: prometheus-client reads that on import

        watermarks = Workers(settings, store, workers, demo)
        listener.listen()
        log.info("Serving at %s", url)
        if demo:
            print(bookshop.suggestions(url), flush=True)
        watermarks.run(listener, children)


def _bind(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise BraidError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    return listener


def _ensure_key(settings: Settings, store: Store) -> None:
    if not settings.auth:
        log.warning("BRAID_AUTH is off: all who can reach the service can read and change its data")
    elif not (settings.admin_key or store.admin_key_hash()):
        if not sys.stdout.isatty():  # a key printed there would end up in a log
            raise InvalidError(
                "there is no admin key: set BRAID_ADMIN_KEY, or run `braid key` to make one"
            )
        if key := issue_admin_key(store, replace=False):
            print(f"Your admin key, shown only once (`braid key` replaces it):\n\n  {key}\n")


def _isolate_demo(host: str, folder: str) -> None:
    """Through the environment, which the trainer inherits."""
    if not is_loopback(host):
        raise InvalidError("--demo asks for no key, so its --host must be a loopback address")
    os.environ.pop("BRAID_RAY_ADDRESS", None)
    os.environ.update(
        BRAID_DATABASE_URL=f"sqlite:///{folder}/demo.db",
        BRAID_CACHE_DIR=f"{folder}/snapshots",
        BRAID_AUTH="off",
    )


def _fill_demo(store: Store) -> None:
    log.info("Training the demo. The first run also compiles the kernels, which takes a while")
    bookshop.seed(store)
    if subprocess.run([*_BRAID, "train"], stdout=subprocess.DEVNULL).returncode:
        raise BraidError("the demo could not be trained")
