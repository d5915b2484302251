"""The cache of compiled kernels, in a copy of the package that has two small kernels added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import braid

CALLER = """
from braid.constants import FACTOR
from braid.kernels.callee import base
from braid.kernels.compile import kernel

@kernel
def product():
    return FACTOR * base()
"""
CALLEE = """
from braid.kernels.compile import step

@step
def base():
    return {}
"""
RUN = """
from braid.kernels.caller import product
print(product(), "cached" if product.stats.cache_hits else "compiled")
"""


@pytest.fixture
def kernels(tmp_path):
    package = tmp_path / "braid"
    shutil.copytree(Path(braid.__file__).parent, package, ignore=shutil.ignore_patterns("__pyc*"))
    (package / "constants.py").write_text("FACTOR = 10")
    (package / "kernels/caller.py").write_text(CALLER)
    (package / "kernels/callee.py").write_text(CALLEE.format(1))
    return package / "kernels"


@pytest.fixture
def run(tmp_path):
    def run_in_new_process(**environment):
        command = [sys.executable, "-B", "-c", RUN]
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        return output.strip()

    return run_in_new_process


def test_a_kernel_is_compiled_again_when_code_that_it_uses_changes(kernels, run):
    assert run() == "10 compiled"

    (kernels / "callee.py").write_text(CALLEE.format(2))
    assert run() == "20 compiled"

    [compiled] = kernels.glob("__pycache__/*.nbc")
    old_code = compiled.read_bytes()
    (kernels.parent / "constants.py").write_text("FACTOR = 100")
    assert run() == "200 compiled"

    compiled.write_bytes(old_code)  # as if the process had died after writing only the index
    assert run() == "200 compiled"


def test_emptied_cache_files_are_replaced(kernels, run):
    run()
    for suffix in ("nbc", "nbi"):
        [file] = kernels.glob(f"__pycache__/*.{suffix}")
        file.write_bytes(b"")
        assert run() == "10 compiled"

    assert run() == "10 cached"


def test_a_read_only_install_caches_only_in_a_private_temporary_folder(kernels, run, tmp_path):
    # A file in the place of a folder stops even root from writing there.
    (kernels / "__pycache__").touch()
    environment = {"HOME": os.devnull, "TMPDIR": str(tmp_path)}
    assert run(**environment) == "10 compiled"
    assert run(**environment) == "10 cached"

    (tmp_path / f"braid-{os.getuid()}").chmod(0o777)
    assert run(**environment) == "10 compiled"
