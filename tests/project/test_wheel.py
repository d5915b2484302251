"""The package as users get it: built, and installed away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]
SEED = """
import os, braid_cli.demo, braid_migrations
from braid.store import Store

with Store(os.environ["BRAID_DATABASE_URL"]) as store:
    braid_cli.demo.seed(store)
    print(store.counts().items, braid_cli.demo.__file__, braid_migrations.__file__, sep="\\n")
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    options = ["--quiet", "--no-deps", "--no-index", "--no-compile", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel], check=True)
    return folder / "site"


def files_in(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths if path.is_file()}


@pytest.mark.parametrize(
    "package",
    [
        "braid/braid",
        "cli/braid_cli",
        "migrations/braid_migrations",
        "service/braid_service",
        "trainer/braid_trainer",
    ],
)
def test_the_wheel_holds_every_file_of_a_package(installed, package):
    assert files_in(installed / Path(package).name) == files_in(ROOT / package) != set()


def test_the_installed_package_migrates_and_seeds_the_demo(installed, tmp_path):
    env = os.environ | {"PYTHONPATH": str(installed), "BRAID_DATABASE_URL": "sqlite:///braid.db"}
    subprocess.run([installed / "bin/braid", "migrate"], cwd=tmp_path, env=env, check=True)
    output = subprocess.check_output([sys.executable, "-c", SEED], cwd=tmp_path, env=env, text=True)
    items, *modules = output.splitlines()
    assert int(items) > 100
    assert [Path(module).is_relative_to(installed) for module in modules] == [True, True]
