"""Starting the peers' servers."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

FACTORS = 128


@contextmanager
def serve_implicit(folder: Path, seen: Any) -> Iterator[str]:
    """Serve a model of the matrix `seen`, saved in `folder`, and yield the server's URL."""
    # One sweep is enough, since the cost of a list does not depend on the vectors' values.
    with threadpool_limits(1):
        model = AlternatingLeastSquares(FACTORS, iterations=1, random_state=0)
        model.fit(seen, show_progress=False)
    model.save(folder / "implicit.npz")
    sparse.save_npz(folder / "seen.npz", seen)

    with serve_peer(
        "benchmarks.peers.server", Path(sys.executable), PEER_FOLDER=str(folder)
    ) as url:
        yield url


@contextmanager
def serve_peer(module: str, python: Path, **variables: str) -> Iterator[str]:
    """Serve a module's `app` on one thread, with these environment variables, and yield its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(python), "-m", "uvicorn", f"{module}:app"]
    command += ["--port", str(port), "--log-level", "error"]
    environment = os.environ | variables | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

    with subprocess.Popen(command, env=environment) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            # The retries wait for the server to start.
            with httpx.Client(transport=httpx.HTTPTransport(retries=8)) as client:
                client.get(f"{url}/empty").raise_for_status()
            yield url
        finally:
            process.terminate()
