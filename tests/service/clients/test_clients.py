"""Clients that the usual generators make from the API description, against a running server."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.planted import READERS

HERE = Path(__file__).parent
GENERATORS = Path(sys.prefix, "generators")
OUTCOME = {
    "placement": True,
    "subjects": ["stars", "stars"],
    "stored": 1,
    "rows": [1, 10],
    "predicted": True,
    "value": 9.5,
    "error": 404,
    "deleted": 1,
    "readers": len(READERS),
}


@pytest.fixture
def run(server, tmp_path):
    """Return a function that runs a command beside the description, and returns its output."""
    if not (GENERATORS / "installed").exists():
        pytest.skip("the clients' generators are not installed; run scripts/install-generators")
    (tmp_path / "openapi.json").write_text(server.client.get("/openapi.json").text)

    def run(*command):
        environment = os.environ | {"NO_PROXY": "127.0.0.1"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_a_typescript_client_makes_every_kind_of_call_and_the_script_is_typed(
    server, run, tmp_path
):
    (tmp_path / "node_modules").symlink_to(GENERATORS / "node_modules")
    (tmp_path / "braid.js").write_text(server.client.get("/braid.js").text)
    for name in ("package.json", "calls.ts"):
        shutil.copy(HERE / name, tmp_path)

    run("node_modules/.bin/openapi-typescript", "openapi.json", "--output", "schema.d.ts")
    options = "--strict --checkJs --skipLibCheck --module nodenext --target es2022 --outDir out"
    run("node_modules/.bin/tsc", *options.split(), "calls.ts", "braid.js")
    assert json.loads(run("node", "out/calls.js", server.url, server.key)) == OUTCOME


def test_a_python_client_makes_every_kind_of_call(server, run, tmp_path):
    shutil.copy(HERE / "calls.py", tmp_path)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')

    options = "--path openapi.json --config config.json --meta none --fail-on-warning"
    run(GENERATORS / "bin/openapi-python-client", "generate", *options.split())
    assert json.loads(run(GENERATORS / "bin/python", "calls.py", server.url, server.key)) == OUTCOME
