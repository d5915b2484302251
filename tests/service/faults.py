"""Ways to break the processes and databases that a test has set up."""

import os
import select
import signal
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg
import sqlalchemy as sa

from braid.store import Store
from braid.store.database import Lock
from tests.servers import Command, Server

_KILL_ON_CALL = """
import os, signal
from unittest import mock

command = int(os.environ.setdefault("COMMAND_TO_KILL", str(os.getpid())))

def die(*_, **__):
    for process in (command, os.getpid()):
        os.kill(process, signal.SIGKILL)

mock.patch({function!r}, die).start()
"""


def killed_in(function: str, url: str, *arguments: str) -> None:
    """Run a command that gets `kill -9` when it, or a process that it starts, calls a function."""
    with TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(_KILL_ON_CALL.format(function=function))
        path = os.pathsep.join([folder, *sys.path])
        with Command(url, *arguments, PYTHONPATH=path) as command:
            assert command.wait() == -signal.SIGKILL


def execute(url: str, statement: sa.Executable) -> None:
    with Store(url) as store, store.database.writing(Lock.TRAINING) as connection:
        connection.execute(statement)


def sqlite_file(url: str) -> Path | None:
    return Path(sa.make_url(url).database) if url.startswith("sqlite") else None


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class _Relay(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        proxy = self.server
        with suppress(OSError), socket.create_connection(proxy.target) as database:
            other = {self.request: database, database: self.request}
            while proxy.connected:
                for end in select.select(list(other), [], [], 0.02)[0]:
                    proxy.forwarding.wait()
                    if not (received := end.recv(2**16)):
                        return
                    other[end].sendall(received)


class DatabaseProxy(socketserver.ThreadingTCPServer):
    """A TCP relay between a service and its database. The service connects to its `url`."""

    daemon_threads = True

    def __init__(self, url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        address = sa.make_url(url)
        self._file = sqlite_file(url)
        self.target = address.host, address.port or 5432
        self.connected = True
        self.forwarding = threading.Event()
        self.forwarding.set()
        through = address.set(host="127.0.0.1", port=self.server_address[1])
        self.url = url if self._file else through.render_as_string(hide_password=False)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @contextmanager
    def disconnected(self) -> Iterator[None]:
        """Break the connections, or remove a SQLite file's folder as if it were unmounted."""
        self.connected = False
        moved = self._file and self._file.parent.rename(f"{self._file.parent}-away")
        try:
            yield
        finally:
            self.connected = True
            if moved:
                moved.rename(self._file.parent)

    @contextmanager
    def unresponsive(self) -> Iterator[None]:
        """Keep the connections open, but let nothing through."""
        self.forwarding.clear()
        try:
            yield
        finally:
            self.forwarding.set()


@contextmanager
def full_disk(server: Server) -> Iterator[None]:
    """The service can write nothing past a file's first pages, and PostgreSQL no event."""
    process = psutil.Process(server.process.pid)
    url = server.database_url
    original_limit = process.rlimit(psutil.RLIMIT_FSIZE)
    if not sqlite_file(url):
        execute(
            url,
            sa.text(
                "CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS "
                "$$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;"
                "CREATE TRIGGER no_space BEFORE INSERT ON events EXECUTE FUNCTION no_space()"
            ),
        )
    process.rlimit(psutil.RLIMIT_FSIZE, (len(server.log()) + 4_096, original_limit[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, original_limit)
        if not sqlite_file(url):
            execute(url, sa.text("DROP FUNCTION no_space CASCADE"))


@contextmanager
def read_only(url: str) -> Iterator[None]:
    """As in a failover, PostgreSQL's sessions end, and those that start now stay read-only."""
    name = sa.make_url(url).database
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        try:
            connection.execute(
                "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
                "WHERE pid <> pg_backend_pid() AND datname = current_database() "
                "AND backend_type = 'client backend'"
            )
            yield
        finally:
            connection.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
