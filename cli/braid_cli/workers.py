"""The HTTP workers of `braid serve`: this process alone, or forks that share what it loaded."""

import socket
import sys
import time
from collections.abc import Sequence
from functools import partial

import uvicorn
from threadpoolctl import threadpool_limits

from braid.settings import Settings
from braid.store import Store
from braid_cli.supervision import PATIENCE, Child, Fork
from braid_service.app import create_app
from braid_service.following.follower import Follower
from braid_service.following.watermarks import Watermarks
from braid_service.protocol.connection import Connection
from braid_service.service import Models
from braid_trainer.models import NAMES, parse_settings


class Workers:
    def __init__(self, settings: Settings, store: Store, count: int, demo: bool) -> None:
        threadpool_limits(1)  # a request's products are too small to share out
        # Each time that the event loop lets go of the interpreter, it may wait this long for a
        # busy thread to give it back. The default, 5 ms, is that of dozens of requests.
        sys.setswitchinterval(0.0002)
        self._count = count
        self._watermarks = Watermarks(count)
        follower = Follower(store, settings.model, self._watermarks)
        self._app = create_app(settings, store, follower, Models(NAMES, parse_settings), demo)
        if count > 1 or demo:  # a lone worker loads later, and answers health checks meanwhile
            follower.load()
            store.close()  # connections cannot cross a fork; each worker opens its own

    def run(self, listener: socket.socket, children: list[Child]) -> None:
        """Serve until a signal ends the process. Forks are added to `children`."""
        with listener:
            if self._count == 1:
                return self._work(listener, 0, children)
            children += [
                Child("worker", partial(Fork, partial(self._work, listener, member, [])))
                for member in range(self._count)
            ]
            while True:
                for child in children:
                    child.tend()
                time.sleep(0.5)

    def _work(self, listener: socket.socket, member: int, children: Sequence[Child]) -> None:
        async def tend() -> None:
            for child in children:
                child.tend()

        self._watermarks.member = member
        config = uvicorn.Config(
            self._app,
            log_config=None,
            log_level="warning",
            access_log=False,  # it would cost as much as the answer, and hold users' ids
            server_header=False,
            proxy_headers=False,
            http=Connection,
            ws="none",
            timeout_keep_alive=75,  # longer than proxies keep an idle connection
            timeout_graceful_shutdown=PATIENCE - 5,
            callback_notify=tend,
            timeout_notify=0,
        )
        uvicorn.Server(config).run([listener])
