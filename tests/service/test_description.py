"""The API description is true."""

import subprocess
import sys

from tests.servers import serve
from tests.service.planted import plant


def test_generated_requests_get_no_500_and_only_described_answers(database_url, tmp_path):
    plant(database_url)
    with serve(database_url, "--no-trainer") as server:
        checks = "not_a_server_error,status_code_conformance,content_type_conformance"
        run = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
                f"--header=Authorization: Bearer {server.key}",
                f"--checks={checks},response_schema_conformance",
                *("--phases=examples,fuzzing", "--max-examples=8", "--generation-deterministic"),
                *("--suppress-health-check=all", "--request-timeout=120"),
                "--generation-with-security-parameters=false",
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr
