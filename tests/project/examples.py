"""Runs the examples of a docs page, and compares their output with what the page shows.

A `csv` block is saved under the last file name before it. In a `console` block each `$` line is a
command, followed by its output, if the page shows any. A `python` block prints the next block.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
# These differ between processors or between runs, so only their type is compared.
VARYING = {"score", "because", "snapshot", "next", "created"}


class Example(NamedTuple):
    command: list[str]
    output: str


def examples(markdown, folder):
    parts = re.split(r"^```(\w+)\n(.*?)^```$", markdown, flags=re.MULTILINE | re.DOTALL)
    for at in range(1, len(parts), 3):
        before, language, code = parts[at - 1 : at + 2]
        if language == "csv":
            (folder / re.findall(r"`(\w+\.csv)`", before)[-1]).write_text(code)
        elif language == "python":
            yield Example([sys.executable, "-c", code], parts[at + 4])
        elif language == "console":
            for entry in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
                command, output = re.split(r"(?<!\\)\n", entry, maxsplit=1)
                yield Example(["sh", "-c", command], output)


def run(command, folder, url="", **env):
    """The output of a command, with the server's address in place of the page's."""
    if not shutil.which("curl"):
        pytest.skip("the examples need curl")
    command = [re.sub(r"(http://)?localhost:8000", url, part) for part in command]
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check(markdown, folder, url="", gist=lambda key, value: value, **env):
    """Runs every example, and returns how many. `gist` says what of a JSON value must agree."""
    found = list(examples(markdown, folder))
    for command, shown in found:
        printed = run(command, folder, url, **env)
        if shown.startswith("{"):
            actual, expected = (_outline(json.loads(text), gist) for text in (printed, shown))
            assert actual == expected, f"{command[-1]}\nprinted {printed}"
        elif shown:
            assert printed == shown, f"{command[-1]}\nprinted {printed}"
    return len(found)


def _outline(value, gist, key=None):
    if key in VARYING:
        return type(value)
    if isinstance(value, dict):
        if "items" in value and "id" in value:  # No two lists have the same id.
            value = value | {"id": "of a list"}
        return {name: _outline(inner, gist, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_outline(inner, gist, key) for inner in value]
    return gist(key, value)
