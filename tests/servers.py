"""Real `braid` processes for tests."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import httpx

ADMIN_KEY = "the-admin-key-of-the-tests"
TIMEOUT_SECONDS = 300  # the first start compiles the kernels

_Found = TypeVar("_Found")


def eventually(check: Callable[[], _Found | None], timeout: float = TIMEOUT_SECONDS) -> _Found:
    """Call `check` until it returns a true value, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (found := check()):
        assert time.monotonic() < deadline, f"still {found!r} after {timeout} seconds"
        time.sleep(pause)
        pause = min(1.3 * pause, 0.25)
    return found


class Command:
    """A running `braid` command. It sees no BRAID_ settings but those given."""

    def __init__(self, database_url: str, *arguments: str, **settings: str) -> None:
        self.database_url = database_url
        self._folder = TemporaryDirectory(prefix="braid-test-")
        self._log = Path(self._folder.name, "log")
        inherited = {name: value for name, value in os.environ.items() if name[:6] != "BRAID_"}
        defaults = {
            "BRAID_DATABASE_URL": database_url,
            "BRAID_ADMIN_KEY": ADMIN_KEY,
            "BRAID_RETRAIN_EVERY": "off",
            "TMPDIR": self._folder.name,  # a killed process cannot clear up after itself
        }
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "braid_cli", *arguments],
                env=inherited | defaults | settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def log(self) -> str:
        return self._log.read_text()

    def wait(self) -> int:
        return self.process.wait(TIMEOUT_SECONDS)

    def kill(self) -> None:
        self.process.kill()
        self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.wait()
        print(self.log())  # pytest shows it if the test failed
        self._folder.cleanup()


class Server(Command):
    """`braid serve` on a free port. `url` and `client` are there after `wait_until_ready`."""

    key = ADMIN_KEY

    def __init__(self, database_url: str, *arguments: str, **settings: str) -> None:
        super().__init__(database_url, "serve", "--port", "0", *arguments, **settings)
        self.client = httpx.Client(
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=TIMEOUT_SECONDS,
            trust_env=False,
        )

    def wait_until_ready(self, timeout: float = TIMEOUT_SECONDS) -> None:
        eventually(self._is_ready, timeout)

    def get(self, path: str, /, **options: Any) -> Any:
        return _json_of(self.client.get(path, params=options or None))

    def post(self, path: str, body: object = None) -> Any:
        return _json_of(self.client.post(path, json=body))

    def delete(self, path: str, /, **options: Any) -> Any:
        return _json_of(self.client.delete(path, params=options or None))

    def listed(self, path: str, /, **options: Any) -> Any:
        """Return a list without its id, which no two lists share."""
        answer = self.get(path, **options)
        del answer["id"]
        return answer

    def ids(self, path: str, /, **options: Any) -> list[str]:
        """Return the ids in a list of items."""
        return [item["id"] for item in self.get(path, **options)["items"]]

    def metric(self, series: str) -> float | None:
        found = re.search(rf"^{re.escape(series)} (.+)", self.client.get("/metrics").text, re.M)
        return float(found[1]) if found else None

    def retrain(self, **body: Any) -> dict[str, Any]:
        """Ask for a training, and return its job once it has ended."""
        return self.ended(self.post("/admin/retrain", body)["id"])

    def ended(self, job: int, timeout: float = TIMEOUT_SECONDS) -> dict[str, Any]:
        def finished() -> dict[str, Any] | None:
            found = self.get(f"/admin/jobs/{job}")
            return None if found["status"] in ("queued", "running") else found

        return eventually(finished, timeout)

    def __exit__(self, *_: object) -> None:
        self.client.close()
        super().__exit__()

    def _is_ready(self) -> bool:
        assert self.process.poll() is None, self.log()
        if not (found := re.search(r"Serving at (\S+)\n", self.log())):
            return False
        self.url = self.client.base_url = found[1]
        return self.client.get("/health/ready").is_success


@contextmanager
def serve(database_url: str, *arguments: str, **settings: str) -> Iterator[Server]:
    """Yield a ready server. It trains only when asked, unless BRAID_RETRAIN_EVERY is given."""
    with Server(database_url, *arguments, **settings) as server:
        server.wait_until_ready()
        yield server


def _json_of(response: httpx.Response) -> Any:
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json()
