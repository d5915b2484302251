import os
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_every_dependency_is_pinned_to_a_version_that_the_project_allows():
    wanted = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split(" ;")[0].split("==") for line in lines if not line.startswith("#"))
    unmet = [
        str(need)
        for need in map(Requirement, wanted)
        if need.name not in pins or pins[need.name] not in need.specifier
    ]
    assert unmet == [], "run scripts/pin"


@pytest.mark.parametrize("name", ["fastapi", "httptools", "numba", "starlette", "uvicorn"])
def test_a_library_whose_internals_are_used_has_an_upper_bound(name):
    [requirement] = [r for r in map(Requirement, PROJECT["dependencies"]) if r.name == name]
    assert "1000" not in requirement.specifier


@pytest.mark.parametrize("version", ["3.10", "3.15"])
def test_a_python_that_the_pins_do_not_support_is_refused_by_name(version, tmp_path):
    assert version not in SpecifierSet(PROJECT["requires-python"])

    pretence = f"import sys; sys.version_info = ({version.replace('.', ', ')}, 0)"
    (tmp_path / "sitecustomize.py").write_text(pretence)
    environment = {"PATH": os.defpath, "PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)}
    # No environment can be made there, so nothing is installed even if the check lets it pass.
    environment["VENV"] = os.devnull
    done = subprocess.run(
        [ROOT / "scripts/install"], env=environment, capture_output=True, text=True
    )

    assert done.returncode == 1
    assert "Python 3.11 to 3.14" in done.stderr
