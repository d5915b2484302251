"""The HTTP workers: this process alone, or forks that share what it has loaded."""

import socket
import sys
import time
from functools import partial

import uvicorn
from threadpoolctl import threadpool_limits

from braid.settings import Settings
from braid.store import Store
from braid_service.app import create_app
from braid_service.following.follower import Follower
from braid_service.following.watermarks import Watermarks
from braid_service.model_registry import ModelRegistry
from braid_service.protocol.connection import Connection
from braid_service.server.supervisor import SHUTDOWN_SECONDS, Fork, Supervisor

# Each time that the event loop releases the GIL, it may wait this long for a busy thread to give
# it back. Python's default, 5 ms, is the time of dozens of requests.
_GIL_SWITCH_SECONDS = 0.0002
_KEEP_ALIVE_SECONDS = 75  # longer than proxies keep an idle connection
_SUPERVISION_SECONDS = 0.5


class Workers:
    def __init__(
        self, settings: Settings, store: Store, models: ModelRegistry, count: int, demo: bool
    ) -> None:
        threadpool_limits(1)  # a request's matrix products are too small to gain from threads
        sys.setswitchinterval(_GIL_SWITCH_SECONDS)

        self._settings = settings
        self._count = count
        self._watermarks = Watermarks(count)
        follower = Follower(store, settings.model, self._watermarks)
        self.app = create_app(settings, store, follower, models, demo)

        if count > 1 or demo:  # a single worker loads later, and answers health checks meanwhile
            follower.load()
            store.close()  # connections cannot cross a fork, so each worker opens its own

    def run(self, listener: socket.socket, supervisor: Supervisor) -> None:
        """Serve, and restart the supervisor's children as needed, until a signal arrives."""
        with listener:
            if self._count == 1:
                self._serve(listener, 0, supervisor)
                return

            for worker in range(self._count):
                supervisor.start("worker", partial(Fork, partial(self._serve, listener, worker)))
            while True:
                time.sleep(_SUPERVISION_SECONDS)
                supervisor.restart_exited()

    def _serve(
        self, listener: socket.socket, worker: int, supervisor: Supervisor | None = None
    ) -> None:
        async def supervise() -> None:
            if supervisor:
                supervisor.restart_exited()

        self._watermarks.worker = worker
        config = uvicorn.Config(
            self.app,
            root_path=self._settings.root_path,
            log_config=None,
            log_level="warning",
            access_log=False,  # it would cost as much as the answer, and hold users' ids
            server_header=False,
            proxy_headers=False,
            http=Connection,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS - 5,
            callback_notify=supervise,
            timeout_notify=0,
        )
        uvicorn.Server(config).run([listener])
