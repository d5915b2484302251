"""Runs `braid` in the test's own process, on one database."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from braid_cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class CommandLine:
    def __init__(self, database_url: str, folder: Path) -> None:
        self.database_url = database_url
        self.folder = folder

    def run(self, *arguments: object) -> Outcome:
        out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        err = io.StringIO()
        environment = mock.patch.dict(os.environ, BRAID_DATABASE_URL=self.database_url)
        with environment, redirect_stdout(out), redirect_stderr(err):
            status = main([str(argument) for argument in arguments])
        return Outcome(status, out.buffer.getvalue().decode(), err.getvalue())

    def text(self, *arguments: object) -> str:
        outcome = self.run(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def json(self, *arguments: object) -> Any:
        return json.loads(self.text(*arguments, "--json"))

    def failure(self, *arguments: object) -> str:
        """The one line that a command has to fail with."""
        outcome = self.run(*arguments)
        assert outcome.status != 0, outcome.out
        assert outcome.err.count("\n") == 1, outcome.err
        return outcome.err

    def file(self, content: str | bytes | list[dict], name: str = "input") -> Path:
        """A list is written as JSON Lines."""
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def load(self, kind: str, content: str | bytes | list[dict], *options: object) -> dict:
        return self.json("import", kind, self.file(content), *options)

    def stored(self, kind: str) -> list[dict]:
        """The records, without the fields that they lack."""
        records = map(json.loads, self.text("export", kind, "-").split("\n")[:-1])
        return [
            {name: value for name, value in record.items() if value not in (None, [], {})}
            for record in records
        ]
